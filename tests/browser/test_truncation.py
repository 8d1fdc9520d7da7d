"""A document that the server truncates fails as `network`, and does not hold its tab until the timeout."""

import socket
import struct

import pytest

from support.host import POLICY
from support.site import make_article
from support.tls import write_authority_file

pytestmark = pytest.mark.browser

HEAD = b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\n"
TRUNCATED_RESPONSES = {
    "no body": HEAD + b"Content-Length: 9000\r\n\r\n",
    "short body": HEAD + b"Content-Length: 9000\r\n\r\n<p>High water at",
    "unfinished chunk": HEAD + b"Transfer-Encoding: chunked\r\n\r\n900\r\n<p>High water at",
    "reset": HEAD + b"Content-Length: 9000\r\n\r\n<p>High water at",
}


@pytest.fixture
def site(make_scheme_site):
    return make_scheme_site()


@pytest.mark.parametrize("kind", TRUNCATED_RESPONSES)
def test_truncated_document_fails_as_network(browser, reader, site, identity, kind):
    def send_truncated(request):
        request.wfile.write(TRUNCATED_RESPONSES[kind])
        if kind == "reset":
            request.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            request.connection.close()

    # Otherwise the HTTP fallback would report the same code.
    site.add(
        "/", lambda request: send_truncated(request) if "Sec-Fetch-Mode" in request.headers else make_article("HTTP")
    )
    browser.host.configure(f'ca_file = "{write_authority_file(browser.host.home)}"\n' + POLICY)
    page = reader.read_page(site.base, **identity)
    if identity:
        assert page.get("code") == "network", page
    else:
        assert page["via"] == "http" and "The browser could not load" in page["notes"][0], page
