"""The render proxy by itself, with requests as the browser or another local program would send them."""

import asyncio

import pytest

from pagegate.browser.proxy import ADDRESS, RenderProxy
from pagegate.core.urls import parse_url
from pagegate.policy.rules import Route, evaluate_url
from support.consent import create_consent
from support.site import Response


@pytest.fixture
def run_async():
    with asyncio.Runner() as runner:
        yield runner.run


@pytest.fixture
def policy(tmp_path):
    return create_consent(tmp_path, "[policy]\nallow_private_hosts = true\n").policy


@pytest.fixture
def proxy(run_async, policy, monkeypatch):
    monkeypatch.setattr("pagegate.browser.proxy.ROUTE_TIMEOUT_SECONDS", 0.05)
    proxy = RenderProxy(policy)
    run_async(proxy.start())
    yield proxy
    proxy.close()


@pytest.fixture
def url(site):
    """A hostname that resolves only through its route."""
    site.add("/", lambda request: Response(b"Got " + request.body))
    return parse_url(f"http://site.test:{site.server_port}/")


@pytest.fixture
def session(proxy, url):
    session = proxy.open_session()
    session.set_route(url, Route(url, ("127.0.0.1",)))
    return session


def format_request(request_line, authorization, *extra_headers):
    return b"\r\n".join(
        [
            f"{request_line} HTTP/1.1".encode(),
            b"Host: x",
            b"Proxy-Authorization: " + authorization,
            *extra_headers,
            b"\r\n",
        ]
    )


async def send_request(proxy, request):
    reader, writer = await asyncio.open_connection(ADDRESS, proxy.port)
    writer.write(request)
    try:
        return await reader.read()
    finally:
        writer.close()


def test_request_is_forwarded_without_proxy_password(run_async, proxy, session, url, site):
    response = run_async(
        send_request(proxy, format_request(f"POST {url}?a=/b", session.authorization, b"Content-Length: 4") + b"tide")
    )
    assert response.endswith(b"Got tide")
    assert site.paths == ["/?a=/b"]
    assert "proxy-authorization" not in site.requests[0].headers


@pytest.mark.parametrize("method", ["GET", "CONNECT"])
def test_invalid_password_closes_connection(run_async, proxy, session, url, site, method):
    request_line = f"{method} {url if method == 'GET' else url.endpoint}"
    assert run_async(send_request(proxy, format_request(request_line, b"Basic Z3Vlc3M="))) == b""
    proxy.close_session(session)
    assert run_async(send_request(proxy, format_request(request_line, session.authorization))) == b""
    assert site.connections == 0


@pytest.mark.usefixtures("session")
def test_session_cannot_use_routes_of_another(run_async, proxy, url, site):
    other = proxy.open_session().authorization
    assert run_async(send_request(proxy, format_request(f"CONNECT {url.endpoint}", other))).startswith(b"HTTP/1.1 403")
    assert run_async(send_request(proxy, format_request(f"GET {url}", other))) == b""
    assert site.connections == 0


def test_second_request_on_connection_is_not_forwarded(run_async, proxy, session, url, site):
    run_async(
        send_request(
            proxy,
            b"".join(
                format_request(f"GET {target}", session.authorization) for target in (url, "http://other.test/secret")
            ),
        )
    )
    assert site.paths == ["/"]


@pytest.mark.parametrize("request_line", ["nonsense", "GET /", "GET ftp://site.test/", "CONNECT :"])
def test_malformed_request_closes_connection(run_async, proxy, session, request_line):
    assert run_async(send_request(proxy, format_request(request_line, session.authorization))) == b""


def test_proxy_port_is_denied_to_reads(proxy, policy):
    assert (
        evaluate_url(parse_url(f"http://localhost:{proxy.port}/"), policy.get_rules("web_retrieve")).rule == "own port"
    )


def test_only_request_without_password_gets_challenge(run_async, proxy, url):
    without_password = f"GET {url} HTTP/1.1\r\nHost: x\r\n\r\n".encode()
    assert b"Proxy-Authenticate" in run_async(send_request(proxy, without_password))
    assert b"Proxy-Authenticate" not in run_async(send_request(proxy, format_request(f"GET {url}", b"Basic b2xk")))


def test_password_accepted_by_login_url_opens_no_route(run_async, proxy, url, site):
    login = format_request("GET http://proxy.invalid/", b"Basic bmV3")
    assert run_async(send_request(proxy, login)).startswith(b"HTTP/1.1 204")
    assert run_async(send_request(proxy, format_request(f"GET {url}", b"Basic bmV3"))) == b""
    assert site.connections == 0
