"""One headless page cannot exhaust the resources that all reads share."""

import asyncio
import socket
import threading
import time

import pytest

from pagegate.browser.frames import NOT_IDLE_NOTE
from pagegate.browser.headless import interceptor
from pagegate.browser.headless.renderer import HeadlessRenderer
from pagegate.browser.routes import MAX_CONCURRENT_LOOKUPS
from pagegate.core.errors import Failure
from pagegate.core.urls import parse_url
from support.consent import create_authorizer, create_consent
from support.host import POLICY
from support.site import Response, make_article

pytestmark = pytest.mark.browser


@pytest.fixture
def render_url(tmp_path):
    consent = create_consent(tmp_path, "max_content_length = 100_000\n" + POLICY)
    renderer = HeadlessRenderer(consent.policy)
    with asyncio.Runner() as runner:
        yield lambda url: runner.run(renderer.read(parse_url(url), create_authorizer(consent), True))
        runner.run(renderer.close())


def add_script_page(site, script):
    return site.add("/", Response(f"{make_article('Partial text').body}<script>{script}</script>"))


def test_request_quota_stops_page(render_url, site, monkeypatch):
    monkeypatch.setattr(interceptor, "MAX_REQUESTS", 20)
    response = render_url(
        add_script_page(site, "(async () => { for (;;) document.body.append((await fetch('/more')).ok) })()")
    )
    assert (b"Partial text" in response.body, response.notes) == (True, (NOT_IDLE_NOTE,))
    assert len(site.paths) == 1 + 20


def test_byte_quota_stops_endless_download(render_url, site, monkeypatch):
    monkeypatch.setattr(interceptor, "MAX_SUBRESOURCE_BYTES", 1 << 20)
    chunk_sizes = []

    def send_endless_body(handler):
        handler.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
        while True:
            chunk_sizes.append(handler.wfile.write(bytes(1 << 16)))
            time.sleep(0.01)

    site.add("/endless", send_endless_body)
    script = "fetch('/endless').then((response) => response.blob()); setInterval(() => document.body.append('.'), 30)"
    response = render_url(add_script_page(site, script))
    assert (b"Partial text" in response.body, response.notes) == (True, (NOT_IDLE_NOTE,))
    assert 1 << 20 < sum(chunk_sizes) < 32 << 20


def test_frames_share_max_content_length(render_url, site, monkeypatch):
    build_calls = []
    monkeypatch.setattr(
        "pagegate.browser.headless.tab.build_rendered_response", lambda *arguments: build_calls.append(arguments)
    )
    site.add("/frame", Response("<p>" + "word " * 12_000))
    with pytest.raises(Failure) as exception_info:
        render_url(site.add("/", Response("<iframe src=/frame></iframe>" * 5)))
    assert (exception_info.value.code, build_calls) == ("too_large", [])


def test_stalled_dns_lookups_are_limited(render_url, site, monkeypatch):
    hostnames, released = [], threading.Event()

    def stall_lookup(hostname, *_):
        hostnames.append(hostname)
        released.wait()
        raise socket.gaierror

    monkeypatch.setattr(socket, "getaddrinfo", stall_lookup)
    try:
        response = render_url(
            add_script_page(site, "for (let n = 0; n < 100; n++) navigator.sendBeacon(`http://slow${n}.test/`)")
        )
        assert (b"Partial text" in response.body, len(hostnames)) == (True, MAX_CONCURRENT_LOOKUPS)
    finally:
        released.set()
