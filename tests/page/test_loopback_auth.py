"""Access control for the loopback page's files, one-time links and WebSocket."""

import asyncio
import json
from http.client import HTTPConnection

import pytest
from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.sync.client import connect

from pagegate.server.owner import UNAUTHORIZED_CLOSE_CODE
from pagegate.server.page_links import PageLinks
from pagegate.system.paths import get_extension_dir
from support.host import NO_BROWSER, POLICY, OwnerConnection, wait_until
from support.site import make_article, make_redirect


def send_get_request(host, path, **headers):
    connection = HTTPConnection("127.0.0.1", host.port, timeout=30)
    connection.request("GET", path, headers=headers)
    with connection.getresponse() as response:
        return response.status, response.headers, response.read()


def connect_page_socket(host, **options):
    options = {"origin": f"http://127.0.0.1:{host.port}"} | options
    return connect(f"ws://127.0.0.1:{host.port}/page/socket", proxy=None, **options)


def parse_secret(link):
    return link.partition("#link=")[2]


def exchange_secret(host, secret):
    """Return the session token that the host issues for the one-time `secret`."""
    with connect_page_socket(host) as socket:
        socket.send(secret)
        return json.loads(socket.recv(timeout=30))["params"]["credential"]


def assert_unauthorized(host, first_message, **options):
    with connect_page_socket(host, **options) as socket, pytest.raises(ConnectionClosed) as exception_info:
        socket.send(first_message)
        socket.recv(timeout=30)
    assert exception_info.value.rcvd.code == UNAUTHORIZED_CLOSE_CODE


@pytest.fixture
def secret(owner):
    return parse_secret(owner.call("page_link"))


@pytest.fixture
def session_token(host, secret):
    return exchange_secret(host, secret)


def test_every_page_file_is_served(host):
    for path in (get_extension_dir() / "page").iterdir():
        status, _, body = send_get_request(host, f"/page/{path.name}")
        assert (status, body) == (200, path.read_bytes()), path.name


def test_page_has_security_headers(host):
    status, headers, _ = send_get_request(host, "/page/index.html")
    assert status == 200
    directives = headers["Content-Security-Policy"].split("; ")
    assert {"default-src 'none'", "script-src 'self'", "frame-ancestors 'none'"} <= set(directives)
    assert f"connect-src ws://127.0.0.1:{host.port}" in directives
    assert (headers["Cache-Control"], headers["X-Content-Type-Options"]) == ("no-store", "nosniff")
    assert "Set-Cookie" not in headers


@pytest.mark.parametrize("path", ["/page/", "/page/../manifest.json", "/page/%2e%2e/manifest.json", "/owner-token"])
def test_other_paths_return_404(host, path):
    assert send_get_request(host, path)[0] == 404


@pytest.mark.parametrize("headers", [{"Host": "rebound.example"}, {"Origin": "https://site.example"}])
def test_foreign_host_or_origin_header_returns_403(host, headers):
    assert send_get_request(host, "/page/index.html", **headers)[0] == 403


@pytest.mark.parametrize(
    "origin", [None, "null", "https://site.example", "http://127.0.0.1", "http://127.0.0.1:{port}0"]
)
def test_socket_rejects_foreign_origin(host, origin):
    origin = origin and origin.format(port=host.port)
    with pytest.raises(InvalidStatus, match="403"), connect_page_socket(host, origin=origin):
        pass


def test_agent_token_has_no_owner_privileges(host, agent, owner, unlisted_site):
    agent.start_read(unlisted_site.add("/", make_article("unread")))
    [request] = wait_until(owner.list_requests)
    params = {"id": request["id"], "response": "always", "shown_count": 1}
    headers = {"Authorization": f"Bearer {host.read_token()}"}
    for message in (host.read_token(), "", b"\xff", json.dumps({"id": 1, "method": "respond", "params": params})):
        assert_unauthorized(host, message, additional_headers=headers)
    for method in ("page_link", "page_file", "respond"):
        assert "error" in agent.request(method, **params)
    with pytest.raises(InvalidStatus, match="401"), host.connect("/owner"):
        pass
    assert (len(owner.list_requests()), unlisted_site.connections) == (1, 0)


def test_tool_call_cannot_read_one_time_link(host, agent, owner, site):
    host.configure(NO_BROWSER + POLICY + f'allow_private_hosts = true\nlocal_hosts = ["127.0.0.1:{host.port}"]\n')
    link, file_url = owner.call("page_link"), owner.call("page_file")
    for url in (link, link.replace("127.0.0.1", "localhost"), site.add("/", make_redirect(link))):
        assert agent.read_page(url)["code"] == "private_address"
    assert agent.read_page(file_url)["code"] == "invalid_url"
    assert exchange_secret(host, parse_secret(link))  # The secret is still unused.


def test_secret_is_single_use(host, secret):
    exchange_secret(host, secret)
    assert_unauthorized(host, secret)


def test_session_token_authorizes_only_page_methods(host, session_token):
    with connect_page_socket(host) as socket:
        socket.send(session_token)
        assert OwnerConnection(socket).list_requests() == []
        assert "error" in OwnerConnection(socket).request("page_link")
    headers = {"Authorization": f"Bearer {session_token}"}
    assert [send_get_request(host, path, **headers)[0] for path in ("/", "/owner", "/browser")] == [401] * 3


def test_page_credentials_are_not_written_to_disk(host, secret, session_token):
    assert_unauthorized(host, secret)  # A rejected secret must not be logged either.
    with connect_page_socket(host) as socket:
        socket.send(session_token)
        OwnerConnection(socket).list_requests()
    send_get_request(host, "/owner", Authorization=f"Bearer {session_token}")
    stored_bytes = b"".join(path.read_bytes() for path in host.home.iterdir() if path.is_file())
    assert secret.encode() not in stored_bytes
    assert session_token.encode() not in stored_bytes


def test_link_expires_with_its_redirect_file(tmp_path):
    async def main():
        links = PageLinks(tmp_path, lifetime_seconds=0)
        links.create_redirect_file()
        [redirect_file] = tmp_path.iterdir()
        secret = parse_secret(redirect_file.read_text()).partition('"')[0]
        assert len(secret) > 40
        await asyncio.sleep(0.01)
        assert (links.authenticate(secret), redirect_file.exists()) == (None, False)

    asyncio.run(main())


def test_host_restart_invalidates_page_credentials(unstarted_host):
    with unstarted_host, unstarted_host.owner() as owner:
        unused_secret = parse_secret(owner.call("page_link"))
        session_token = exchange_secret(unstarted_host, parse_secret(owner.call("page_link")))
        owner.call("page_file")
    assert list(unstarted_host.home.glob("*.html")) == []
    with unstarted_host:
        for credential in (unused_secret, session_token):
            assert_unauthorized(unstarted_host, credential)
