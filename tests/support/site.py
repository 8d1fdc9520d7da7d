"""A web site on loopback that records every request."""

import socket
import threading
from dataclasses import dataclass, field, replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

FILLER_HTML = "<p>The harbour office posts new water levels every morning, and keeps the old ones for a year.</p>"


@dataclass
class Response:
    body: bytes | str = b""
    content_type: str = "text/html; charset=utf-8"
    status: int = 200
    headers: dict = field(default_factory=dict)


@dataclass
class RecordedRequest:
    path: str
    headers: dict
    method: str = "GET"


def make_article(text, title="Tides"):
    """A complete page, with enough text that it is never taken for a script shell."""
    return Response(f"<!doctype html><title>{title}</title><main><h1>{title}</h1><p>{text}</p>{FILLER_HTML * 6}</main>")


def without_favicon(response):
    """For the user's own tabs, which would otherwise request /favicon.ico later, with the user's cookies."""
    return replace(response, body=f"<link rel=icon href=data:,>{response.body}")


def make_redirect(location, status=302, **headers):
    return Response(status=status, headers={"Location": location, **headers})


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.requests.append(
            RecordedRequest(self.path, {k.lower(): v for k, v in self.headers.items()}, self.command)
        )
        route = self.server.routes.get(self.path.split("?")[0], Response("missing", status=404))
        response = route(self) if callable(route) else route
        if response is None:  # The route wrote its own response.
            self.close_connection = True
            return
        body = response.body.encode() if isinstance(response.body, str) else response.body
        self.send_response(response.status)
        for name, value in {
            "Content-Type": response.content_type,
            "Content-Length": len(body),
            **response.headers,
        }.items():
            if value != "":
                self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)

    do_POST = do_CONNECT = do_GET

    def log_message(self, *_):
        pass


# Tests share browsers and hosts, which keep state for each origin, so no port is used twice.
_used_ports = set()


class Site(ThreadingHTTPServer):
    request_queue_size = 256
    block_on_close = False

    def __init__(self, address="127.0.0.1", tls=None, port=0, hostname=None):
        super().__init__((address, port), Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True, do_handshake_on_connect=False)
        self.endpoint = f"{hostname or address}:{self.server_port}"
        self.base = f"{'https' if tls else 'http'}://{self.endpoint}"
        self.routes = {}
        self.requests = []
        self.connections = 0
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def server_bind(self):
        # The base class does a reverse DNS lookup.
        requested_address = self.server_address
        super(ThreadingHTTPServer.__base__, self).server_bind()
        self.server_name, self.server_port = self.server_address
        if not requested_address[1] and self.server_port in _used_ports:
            with self.socket:
                self.socket, self.server_address = socket.socket(), requested_address
                self.server_bind()
        _used_ports.add(self.server_port)

    def add(self, path, route):
        """`route` is a Response, or a function of the handler that returns one. Returns the URL."""
        self.routes[path] = route
        return self.base + path

    @property
    def paths(self):
        return [request.path for request in self.requests]

    def verify_request(self, *_):
        self.connections += 1
        return True

    def handle_error(self, *_):
        pass  # Clients that disconnect early are part of the tests.

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()
