"""An httpx2 transport that connects only to the addresses of one route, or to its proxy."""

import socket
import ssl
from collections.abc import AsyncIterable, AsyncIterator
from typing import Any

import anyio
import anyio.abc
import httpcore2
import httpx2
from anyio.streams.tls import TLSStream

from pagegate.policy.rules import Route
from pagegate.system.network import connect_route

MAX_KEEPALIVE_CONNECTIONS = 8
READ_BUFFER_BYTES = 1 << 18  # httpcore2 requests 64 KiB, and every chunk passes through several async generators.

# `RouteTransport` raises these as they are, without converting them to httpx2's types.
TRANSPORT_ERRORS = (httpcore2.NetworkError, httpcore2.ProtocolError, httpcore2.ProxyError, httpcore2.TimeoutException)
_STALE_CONNECTION_ERRORS = (httpcore2.RemoteProtocolError, httpcore2.ReadError, httpcore2.WriteError)
_STREAM_ERRORS = (OSError, anyio.BrokenResourceError, anyio.ClosedResourceError, anyio.EndOfStream)


class RouteTransport(httpx2.AsyncBaseTransport):
    """For GET requests only: it sends no body, and may send a request twice."""

    def __init__(self, route: Route, tls_context: ssl.SSLContext) -> None:
        proxy = httpx2.Proxy(route.proxy) if route.proxy else None
        self._connection_pool = httpcore2.AsyncConnectionPool(
            ssl_context=tls_context,
            proxy=httpcore2.Proxy(str(proxy.url), proxy.raw_auth) if proxy else None,
            max_connections=None,
            max_keepalive_connections=MAX_KEEPALIVE_CONNECTIONS,
            network_backend=None if proxy else _RouteBackend(route),
        )
        self._has_received_response = False

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        url = request.url
        core_url = httpcore2.URL(scheme=url.raw_scheme, host=url.raw_host, port=url.port, target=url.raw_path)
        core_request = httpcore2.Request(request.method, core_url, headers=request.headers.raw)
        may_reuse_connection = self._has_received_response
        try:
            response = await self._connection_pool.handle_async_request(core_request)
        except _STALE_CONNECTION_ERRORS:
            if not may_reuse_connection:
                raise
            # The server may have closed a keep-alive connection just as it was reused. Browsers also retry once.
            response = await self._connection_pool.handle_async_request(core_request)
        self._has_received_response = True
        return httpx2.Response(response.status, headers=response.headers, stream=_BodyStream(response), request=request)

    async def aclose(self) -> None:
        await self._connection_pool.aclose()


class _BodyStream(httpx2.AsyncByteStream):
    def __init__(self, response: httpcore2.Response) -> None:
        self._response = response

    def __aiter__(self) -> AsyncIterator[bytes]:
        assert isinstance(self._response.stream, AsyncIterable)
        return aiter(self._response.stream)

    async def aclose(self) -> None:
        await self._response.aclose()


class _RouteBackend(httpcore2.AsyncNetworkBackend):
    def __init__(self, route: Route) -> None:
        self._route = route

    async def connect_tcp(self, *_: Any, **__: Any) -> httpcore2.AsyncNetworkStream:
        """Ignore the requested hostname: a second DNS query could return an address that was not checked."""
        try:
            tcp_socket = await connect_route(self._route)
            return _NetworkStream(await anyio.abc.SocketStream.from_socket(tcp_socket), tcp_socket)
        except (OSError, ValueError) as error:  # ValueError: the peer has already closed the connection.
            raise httpcore2.ConnectError(error) from error


class _NetworkStream(httpcore2.AsyncNetworkStream):
    """Ignores the `timeout` parameters, since the read's `Deadline` cancels the task."""

    def __init__(self, stream: anyio.abc.ByteStream, tcp_socket: socket.socket) -> None:
        self._stream = stream
        self._socket = tcp_socket

    async def read(self, max_bytes: int, timeout: float | None = None) -> bytes:
        try:
            return await self._stream.receive(max(max_bytes, READ_BUFFER_BYTES))
        except anyio.EndOfStream:
            return b""
        except _STREAM_ERRORS as error:
            raise httpcore2.ReadError(error) from error

    async def write(self, buffer: bytes, timeout: float | None = None) -> None:
        try:
            if buffer:
                await self._stream.send(buffer)
        except _STREAM_ERRORS as error:
            raise httpcore2.WriteError(error) from error

    async def aclose(self) -> None:
        await self._stream.aclose()

    async def start_tls(
        self, ssl_context: ssl.SSLContext, server_hostname: str | None = None, timeout: float | None = None
    ) -> httpcore2.AsyncNetworkStream:
        try:
            # Many servers omit close_notify. HTTP's own framing detects a truncated body.
            self._stream = await TLSStream.wrap(
                self._stream,
                hostname=server_hostname,
                ssl_context=ssl_context,
                server_side=False,
                standard_compatible=False,
            )
        except BaseException as error:
            await anyio.aclose_forcefully(self._stream)
            if isinstance(error, _STREAM_ERRORS):
                raise httpcore2.ConnectError(error) from error
            raise
        return self

    def get_extra_info(self, info: str) -> Any:
        return self._is_readable() if info == "is_readable" else None

    def _is_readable(self) -> bool:
        """httpcore2 discards an idle connection that is readable: the server closed it, or sent unsolicited data."""
        try:
            self._socket.recv(1, socket.MSG_PEEK)
        except OSError as error:
            return not isinstance(error, BlockingIOError)
        return True
