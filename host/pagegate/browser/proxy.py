"""The loopback proxy that carries all traffic of an anonymous render.

It applies no policy and uses no DNS. Each read opens a `ProxySession`, with its own password, and adds the routes that
the policy has allowed. Anything else that the browser sends, such as its own background requests, finds no route.
"""

import asyncio
import secrets
from base64 import b64encode
from collections.abc import Callable
from contextlib import suppress

import h11

from pagegate.browser.forwarding import forward_request, read_event, send_empty_response
from pagegate.consent.provider import PolicyProvider
from pagegate.core.errors import Failure
from pagegate.core.urls import Url, parse_origin
from pagegate.policy.rules import Route

ADDRESS = "127.0.0.1"
HOSTNAME = "proxy.invalid"  # The only name that the headless browser can resolve, and only to the proxy's port.
LOGIN_URL = f"http://{HOSTNAME}/".encode()  # Accepts any password, so that the browser caches it before a read.
USERNAME = "pagegate"
HEAD_TIMEOUT_SECONDS = 30  # Any local process can connect, but cannot keep a connection without the password.
MAX_HEAD_BYTES = 1 << 18  # A subresource URL can be very long.
ROUTE_TIMEOUT_SECONDS = 10  # The browser can connect before its report of the request has been authorized.


class ProxySession:
    def __init__(self, password: str, count_bytes: Callable[[int], None] | None) -> None:
        self.count_bytes = count_bytes  # Called with the size of each chunk that a site sends.
        self.password = password
        self.connections: set[asyncio.Task[None]] = set()
        self.has_forwarded = False
        self._routes: dict[tuple[str, int], Route | None] = {}
        self._routes_changed = asyncio.Event()

    @property
    def authorization(self) -> bytes:
        return b"Basic " + b64encode(f"{USERNAME}:{self.password}".encode())

    def set_route(self, url: Url, route: Route | None) -> None:
        """Allow connections to the host and port of `url`, or refuse them if `route` is None."""
        self._routes[url.host, url.port] = route
        self._routes_changed.set()

    async def wait_for_route(self, url: Url) -> Route | None:
        with suppress(TimeoutError):
            async with asyncio.timeout(ROUTE_TIMEOUT_SECONDS):
                while (url.host, url.port) not in self._routes:
                    self._routes_changed.clear()
                    await self._routes_changed.wait()
        return self._routes.get((url.host, url.port))


class RenderProxy:
    def __init__(self, policy: PolicyProvider) -> None:
        self.port = 0
        self._policy = policy
        self._sessions: dict[bytes, ProxySession] = {}
        self._connections: set[asyncio.Task[None]] = set()
        self._server: asyncio.Server | None = None
        self._start_lock = asyncio.Lock()

    @property
    def url(self) -> str:
        return f"http://{HOSTNAME}:{self.port}"

    @property
    def resolver_rules(self) -> str:
        return f"MAP {HOSTNAME} {ADDRESS}:{self.port}, MAP * ~NOTFOUND"

    async def start(self) -> None:
        """Idempotent."""
        async with self._start_lock:
            if self._server is None:
                self._server = await asyncio.start_server(self._accept, ADDRESS, 0, backlog=512)
                self.port = self._server.sockets[0].getsockname()[1]
                self._policy.own_ports.add(self.port)

    def close(self) -> None:
        if self._server:
            self._server.close()
        self._sessions.clear()
        for connection in self._connections:
            connection.cancel()
        self._policy.own_ports.discard(self.port)

    def open_session(self, count_bytes: Callable[[int], None] | None = None, password: str = "") -> ProxySession:
        session = ProxySession(password or secrets.token_urlsafe(24), count_bytes)
        self._sessions[session.authorization] = session
        return session

    def close_session(self, session: ProxySession) -> None:
        """End its connections at once, however long its page takes to close."""
        self._sessions.pop(session.authorization, None)
        for connection in session.connections:
            connection.cancel()

    def _accept(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        connection = asyncio.create_task(self._serve(reader, writer))
        self._connections.add(connection)
        connection.add_done_callback(self._connections.discard)
        connection.add_done_callback(lambda _: writer.close())

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        client = h11.Connection(h11.SERVER, MAX_HEAD_BYTES)
        with suppress(OSError, h11.ProtocolError, Failure):  # The browser reports the closed connection.
            request = await asyncio.wait_for(read_event(client, reader), HEAD_TIMEOUT_SECONDS)
            if not isinstance(request, h11.Request):
                return
            authorization = dict(request.headers).get(b"proxy-authorization", b"")
            if not authorization:
                send_empty_response(client, writer, 407, ("Proxy-Authenticate", f'Basic realm="{USERNAME}"'))
                return
            if request.target == LOGIN_URL:
                send_empty_response(client, writer, 204)
                return
            session = self._sessions.get(authorization)
            if session is None:
                # No 407: if the user has joined the incognito session, that would show them a login dialog or a
                # final error page. Chromium reloads a page whose connection was closed, by then without the proxy.
                return
            connection = asyncio.current_task()
            assert connection
            session.connections.add(connection)
            connection.add_done_callback(session.connections.discard)
            if route := await session.wait_for_route(_parse_destination(request)):
                session.has_forwarded = True
                ca_file = self._policy.get_settings().ca_file
                await forward_request(client, request, reader, writer, route, ca_file, session.count_bytes)
            elif request.method == b"CONNECT":  # The browser would take any other response for the site's own.
                send_empty_response(client, writer, 403)


def _parse_destination(request: h11.Request) -> Url:
    target = request.target.decode("latin-1")
    return parse_origin(f"https://{target}" if request.method == b"CONNECT" else target)
