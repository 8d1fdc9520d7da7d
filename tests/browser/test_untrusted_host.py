"""The extension enforces its grants by itself: here the host is a fake that allows everything."""

import itertools
import json
import os
import queue
import threading

import pytest
from websockets.sync.server import serve

from support.browsers import Chromium
from support.host import POLICY, Host, wait_until
from support.site import make_article

pytestmark = [pytest.mark.browser, pytest.mark.xdist_group("untrusted_host")]


class PermissiveHost:
    def __init__(self, socket, browser):
        self.socket = socket
        self.browser = browser
        self.denied_hosts = []
        self._ids = itertools.count(1)

    def push_state(self, *requests, grants=()):
        state = {"requests": requests, "grants": grants, "browsers": [{"id": self.browser.id, "serving": True}]}
        self.socket.send(json.dumps({"method": "state", "params": state}))

    def read(self, url):
        call_id = next(self._ids)
        read = {"read_id": call_id, "ticket": str(call_id), "url": url, "agent": "test", "max_bytes": 10**6}
        options = {"signed_in": True, "render": True, "may_render": True, "local_domains": []}
        self.socket.send(json.dumps({"id": call_id, "method": "read", "params": read | options}))
        while "method" in (message := json.loads(self.socket.recv(timeout=60))):
            result = (
                {"timeout_ms": 20_000, "denied_hosts": self.denied_hosts}
                if message["method"] == "authorize_hop"
                else True
            )
            self.socket.send(json.dumps({"id": message["id"], "result": result}))
        return message


@pytest.fixture(scope="module")
def permissive_host(tmp_path_factory):
    sockets, done = queue.Queue(), threading.Event()
    with (
        Host(tmp_path_factory.mktemp("home"), POLICY) as host,
        Chromium(host) as browser,
        serve(lambda socket: (sockets.put(socket), done.wait()), "127.0.0.1", 0, max_size=None) as server,
    ):
        threading.Thread(target=server.serve_forever, daemon=True).start()
        host.run("stop")
        host_file = host.home / "host.json"
        host_file.write_text(json.dumps({"pid": os.getpid(), "port": server.socket.getsockname()[1]}))
        try:
            yield PermissiveHost(sockets.get(timeout=60), browser)
        finally:
            host_file.unlink()
            browser.kill()
            done.set()


def make_request(request_id, site):
    return {"id": request_id, "identity": "signed_in", "origin": site.base, "urls": [site.base + "/"]}


def test_host_message_cannot_create_grant(permissive_host, site):
    permissive_host.push_state(
        make_request("a", site), grants=[{"key": "signed_in", "host": site.base, "expires": None}]
    )
    permissive_host.socket.send(
        json.dumps({"method": "respond", "params": {"id": "a", "response": "always", "shown_count": 1}})
    )
    assert permissive_host.read(site.add("/", make_article("Your berth")))["error"]["code"] == "user_denied"
    assert site.connections == 0 and permissive_host.browser.get_state()["grants"] == []


def test_host_cannot_change_displayed_request(permissive_host, site, unlisted_site):
    permissive_host.push_state(make_request("b", site))
    permissive_host.push_state(
        make_request("b", unlisted_site),
        make_request("c", site) | {"urls": [unlisted_site.base + "/"]},
        make_request("d", site),
    )
    wait_until(
        lambda: permissive_host.browser.get_state()["requests"] == [make_request("b", site), make_request("d", site)]
    )


def test_host_message_can_exceed_native_message_limit(permissive_host, site):
    permissive_host.denied_hosts = [f"blocked-site-number-{call_id}.test" for call_id in range(40_000)]
    assert len(json.dumps(permissive_host.denied_hosts)) > 1 << 20
    grant = {"key": "signed_in", "host": site.base, "expires": None}
    permissive_host.browser.evaluate_in_extension(f"chrome.storage.local.set({{grants: [{json.dumps(grant)}]}})")
    assert "Read" in permissive_host.read(site.add("/", make_article("Read")))["result"]["frame"]["html"]
