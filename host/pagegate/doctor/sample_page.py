"""The page of the self-test, served on a loopback port for the duration of one read."""

import secrets
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer

PAGE_TEMPLATE = """<!doctype html><meta charset="utf-8"><title>Pagegate self-test</title>
<main><h1>Pagegate self-test</h1>
<p>This page is served temporarily on loopback, to verify that Pagegate can fetch a page, select its main content
and convert it to Markdown. It contains a random nonce, and the test passes only if the Markdown contains that nonce.
No request is sent to the internet, and no rule is changed. The nonce is <span id="nonce">{nonce}</span>.</p>
</main>{script}"""
SHUTDOWN_POLL_SECONDS = 0.05


def get_sample_url(port: int) -> str:
    return f"http://127.0.0.1:{port}/pagegate-self-test"


@contextmanager
def serve_sample_page(requires_script: bool) -> Iterator[tuple[int, str]]:
    """Yield the port and the nonce. With `requires_script`, a script appends the second half of the nonce."""
    prefix, suffix = secrets.token_hex(8), secrets.token_hex(8)
    if requires_script:
        script = f'<script>document.getElementById("nonce").textContent += "{suffix}";</script>'
        html = PAGE_TEMPLATE.format(nonce=prefix, script=script)
    else:
        html = PAGE_TEMPLATE.format(nonce=prefix + suffix, script="")

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            self.send_response(200)
            self.send_header("Content-Type", "text/html; charset=utf-8")
            self.send_header("Cache-Control", "no-store")
            self.end_headers()
            self.wfile.write(html.encode())

        def log_message(self, *_: object) -> None:
            pass

    with _SampleServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(SHUTDOWN_POLL_SECONDS,), daemon=True).start()
        try:
            yield server.server_address[1], prefix + suffix
        finally:
            server.shutdown()


class _SampleServer(ThreadingTCPServer):  # HTTPServer would do a reverse DNS lookup of its own address.
    daemon_threads = True  # A browser may keep an idle connection open.

    def handle_error(self, *_: object) -> None:
        pass  # A client that disconnects early reports its own failure.
