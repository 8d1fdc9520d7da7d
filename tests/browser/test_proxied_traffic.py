"""All traffic of an anonymous render passes the host's proxy. The sites have hostnames, since Firefox proxies no
loopback literal, and only the host can resolve them."""

import select
import socket

import pytest

from support.host import POLICY
from support.pages import make_cors_response, make_script_page
from support.site import Response, make_article, make_redirect

pytestmark = pytest.mark.browser

CONFIG = POLICY.replace('"127.0.0.1"', '"page.test", "frame.test"') + 'denied_hosts = ["blocked.test", "127.0.0.3"]\n'
DNS_RECORDS = {
    "page.test": ["127.0.0.1"],
    "frame.test": ["127.0.0.4"],
    "cdn.test": ["127.0.0.2"],
    "blocked.test": ["127.0.0.3"],
    "private.test": ["127.0.0.9"],
}
REQUESTS_FROM_WORKER = """Promise.allSettled([
    async () => fetch('BASE/fetch', {mode: 'no-cors'}),
    async () => importScripts('BASE/script'),
    async () => new Promise((resolve) => new WebSocket('BASE/socket'.replace('http', 'ws')).onclose = resolve),
    async () => new WebTransport('BASE'.replace('http:', 'https:')).ready,
].map((attempt) => attempt())).then(() => postMessage('Worker done'))"""


@pytest.fixture
def site(browser, make_scheme_site):
    browser.host.configure(CONFIG)
    browser.host.set_dns_records(DNS_RECORDS)
    return make_scheme_site(hostname="page.test")


@pytest.fixture(params=[("127.0.0.3", "blocked.test"), ("127.0.0.9", "private.test"), ("127.0.0.3", None)], ids=str)
def refused_site(request, make_scheme_site):
    return make_scheme_site(*request.param)


def test_no_kind_of_request_connects_to_refused_host(browser, reader, site, refused_site):
    base = refused_site.base
    site.add("/worker.js", Response(REQUESTS_FROM_WORKER.replace("BASE", base), "text/javascript"))
    site.add("/redirect", make_redirect(base))
    markup = f"""<link rel=preconnect href={base}><link rel=dns-prefetch href={base}><link rel=prefetch href={base}>
        <link rel=preload as=script href={base}/preload><img src={base}/image><iframe src={base}></iframe>"""
    script = f"""onpagehide = () => navigator.sendBeacon('{base}/unload'); navigator.sendBeacon('{base}/beacon');
        new WebSocket('{base.replace("http", "ws", 1)}'); fetch('/redirect', {{mode: 'no-cors'}});
        new Worker('/worker.js').onmessage = ({{data}}) => show(data.repeat(20))"""
    page = make_script_page(script, markup, filled=False, Link=f"<{base}>; rel=preconnect")
    with socket.socket(type=socket.SOCK_DGRAM) as datagram_socket:
        datagram_socket.bind(refused_site.server_address)
        assert "Worker done" in reader.read_text(site.add("/", page))
        browser.wait_for_cleanup()
        assert (refused_site.connections, select.select([datagram_socket], [], [], 0)[0]) == (0, [])
    assert "blocked.test" not in browser.host.lookups


def test_host_resolves_only_what_the_page_requests(browser, reader, site, make_scheme_site):
    """The form makes Chromium query its autofill server."""
    data_url = make_scheme_site("127.0.0.2", "cdn.test").add("/", make_cors_response("From the CDN"))
    markup = (
        "<link rel=preconnect href=https://hint.test><form><input name=email><input name=city><input name=zip></form>"
    )
    page = make_script_page(f"show(await (await fetch('{data_url}')).text())", markup)
    assert "From the CDN" in reader.read_text(site.add("/", page))
    assert set(browser.host.lookups) == {"page.test", "cdn.test"}


def test_subresources_are_not_logged(browser, reader, site, make_scheme_site):
    data_url = make_scheme_site("127.0.0.2", "cdn.test").add("/", make_cors_response("From the CDN"))
    assert "From the CDN" in reader.read_text(
        site.add("/", make_script_page(f"show(await (await fetch('{data_url}')).text())"))
    )
    assert "cdn.test" not in str(browser.host.read_activity()) + (browser.host.home / "host.log").read_text()


def test_proxy_password_reaches_no_site(reader, site, make_scheme_site, make_site):
    loopback_site = make_site()
    site.add("/redirect", make_redirect(loopback_site.add("/", make_cors_response("Redirected"))))
    assert "Redirected" in reader.read_text(
        site.add("/", make_script_page("show(await (await fetch('/redirect')).text())"))
    )
    assert "proxy-authorization" not in str(site.requests + loopback_site.requests)


def test_rebinding_hostname_keeps_its_checked_address(browser, reader, site, make_site):
    browser.host.set_dns_records({"page.test": ["127.0.0.1", "127.0.0.9"]})
    private_site = make_site("127.0.0.9", port=site.server_port)
    site.add("/data", Response("Public data", "text/plain", headers={"Connection": "close"}))
    script = "for (const index of [1, 2, 3]) show(await (await fetch('/data?' + index)).text())"
    assert reader.read_text(site.add("/", make_script_page(script))).count("Public data") == 3
    assert private_site.connections == 0


def test_dedicated_worker_loads_from_another_host(reader, site, make_scheme_site):
    data_url = make_scheme_site("127.0.0.2", "cdn.test").add("/", make_cors_response("From the CDN"))
    site.add(
        "/worker.js", Response(f"fetch('{data_url}').then((data) => data.text()).then(postMessage)", "text/javascript")
    )
    script = "new Worker('/worker.js').onmessage = ({data}) => show(data)"
    assert "From the CDN" in reader.read_text(site.add("/", make_script_page(script)))


@pytest.mark.parametrize("frame", ["cross-origin", "sandboxed"])
def test_webrtc_from_a_frame_reaches_no_denied_host(browser, reader, site, make_scheme_site, make_site, frame):
    """The content script does not run first in every such frame, so this tests the browser's own settings."""
    denied_site = make_site("127.0.0.3")
    servers = f"""[{{urls: 'stun:{denied_site.endpoint}'}},
        {{urls: 'turn:{denied_site.endpoint}?transport=tcp', username: 'a', credential: 'b'}}]"""
    call = f"""<script>(async () => {{ const call = new RTCPeerConnection({{iceServers: {servers}}});
        call.createDataChannel('a'); await call.setLocalDescription() }})()</script>"""
    frame_url = make_scheme_site("127.0.0.4", "frame.test").add("/", Response(call))
    markup = (
        f"<iframe src={frame_url}></iframe>"
        if frame == "cross-origin"
        else f'<iframe sandbox=allow-scripts srcdoc="{call}"></iframe>'
    )
    with socket.socket(type=socket.SOCK_DGRAM) as datagram_socket:
        datagram_socket.bind(denied_site.server_address)
        assert "Waited" in reader.read_text(site.add("/", make_script_page("setTimeout(show, 900, 'Waited')", markup)))
        assert (denied_site.connections, select.select([datagram_socket], [], [], 0)[0]) == (0, [])


def test_unreachable_subresource_does_not_fail_the_read(reader, site):
    script = f"await fetch('{site.base.replace('page.test', 'cdn.test')}/').catch(() => show('Unreachable'))"
    assert "Unreachable" in reader.read_text(site.add("/", make_script_page(script)))


class TestNetworkZones:
    @pytest.fixture
    def private_site(self, browser, site, make_scheme_site):
        private_site = make_scheme_site("127.0.0.9", "private.test")
        browser.host.configure(CONFIG + f'local_hosts = ["{private_site.endpoint}"]')
        return private_site

    def test_public_page_after_private_hop_cannot_reach_private_host(self, reader, site, private_site):
        script = (
            f"await fetch('{private_site.add('/data', make_cors_response('Inside'))}').catch(() => show('Refused'))"
        )
        url = private_site.add("/", make_redirect(site.add("/", make_script_page(script))))
        assert "Refused" in reader.read_text(url)
        assert "/data" not in private_site.paths

    def test_private_page_loads_no_public_frame(self, reader, site, private_site):
        markup = f"<iframe src={site.add('/', make_article('Framed'))}></iframe>"
        page = reader.read_page(private_site.add("/", make_script_page(markup=markup)))
        assert (page["via"], site.requests) == ("extension", [])
        assert "frame from a public site" in page["notes"][0]

    def test_private_page_cannot_post_to_public_host(self, reader, site, private_site):
        form = make_script_page("document.forms[0].submit()", f"<form method=post action={site.base}></form>")
        assert reader.read_error_code(private_site.add("/", form)) == "private_address"
        assert site.requests == []


@pytest.mark.parametrize(
    ("browser", "expected_via"), [("chromium", "headless"), ("firefox", "extension")], indirect=["browser"]
)
def test_http_site_on_default_port_is_rendered_without_upgrade(browser, reader, make_site, expected_via):
    """Chromium's incognito shows a warning for such a site. The config's proxy replaces a server on port 80."""
    upstream = make_site()
    upstream.routes["http://plain.example.com/"] = make_article("Plain")
    config = POLICY.replace('"127.0.0.1"', '"plain.example.com"')
    browser.host.configure(f'proxy = "{upstream.base}"\n{config}')
    page = reader.read_page("http://plain.example.com/")
    assert (page.get("via"), page.get("final_url")) == (expected_via, "http://plain.example.com/"), page
    assert "CONNECT" not in [request.method for request in upstream.requests]
