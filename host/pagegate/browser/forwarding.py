"""Forwards one request or tunnel from the render proxy to a checked address, or to the user's own proxy."""

import asyncio
import socket
import struct
import sys
from base64 import b64encode
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote, urlsplit

import h11

from pagegate.core.urls import DEFAULT_PORTS
from pagegate.fetch.pool import create_tls_context
from pagegate.policy.rules import Route
from pagegate.system.network import connect_route

CHUNK_BYTES = 1 << 16
_ZERO_LINGER = struct.pack("HH" if sys.platform == "win32" else "ii", 1, 0)
_HOP_BY_HOP_HEADERS = frozenset({b"proxy-authorization", b"proxy-connection", b"connection"})


async def read_event(client: h11.Connection, reader: asyncio.StreamReader) -> object:
    while (event := client.next_event()) is h11.NEED_DATA:
        client.receive_data(await reader.read(CHUNK_BYTES))
    return event


def send_empty_response(
    client: h11.Connection, writer: asyncio.StreamWriter, status: int, *headers: tuple[str, str]
) -> None:
    response = h11.Response(status_code=status, headers=[("Content-Length", "0"), ("Connection", "close"), *headers])
    writer.write(client.send(response))


async def forward_request(
    client: h11.Connection,
    request: h11.Request,
    reader: asyncio.StreamReader,
    writer: asyncio.StreamWriter,
    route: Route,
    ca_file: Path | None,
    count_bytes: Callable[[int], None] | None,
) -> None:
    """The response is copied as bytes, so the browser decides what is valid. Ends when either direction does."""
    upstream_reader, upstream_writer = await _connect_upstream(route, ca_file)
    try:
        if request.method != b"CONNECT":
            upload = _send_request(client, _rewrite_request(request, route), reader, upstream_writer)
        else:
            if route.proxy:
                upstream_writer.write(h11.Connection(h11.CLIENT).send(_rewrite_request(request, route)))
            else:
                writer.write(client.send(h11.Response(status_code=200, headers=[])))
            upload = _copy_stream(reader, upstream_writer)
        with suppress(ExceptionGroup):  # The browser reports the closed connection.
            async with asyncio.TaskGroup() as group:
                for direction in (upload, _copy_response(upstream_reader, writer, count_bytes)):
                    group.create_task(direction).add_done_callback(lambda _: group.cancel())
    finally:
        upstream_writer.transport.abort()  # `close` never finishes if the site has stopped reading.


async def _connect_upstream(route: Route, ca_file: Path | None) -> tuple[asyncio.StreamReader, asyncio.StreamWriter]:
    if not route.proxy:
        return await asyncio.open_connection(sock=await connect_route(route))
    proxy = urlsplit(route.proxy)
    tls_context = create_tls_context(ca_file) if proxy.scheme == "https" else None
    return await asyncio.open_connection(proxy.hostname, proxy.port or DEFAULT_PORTS[proxy.scheme], ssl=tls_context)


def _rewrite_request(request: h11.Request, route: Route) -> h11.Request:
    headers = [(name, value) for name, value in request.headers.raw_items() if name.lower() not in _HOP_BY_HOP_HEADERS]
    if request.method != b"CONNECT":
        headers.append((b"Connection", b"close"))
    if not route.proxy:
        path = b"/" + b"".join(request.target.split(b"/", 3)[3:])
        return h11.Request(method=request.method, target=path, headers=headers)
    proxy = urlsplit(route.proxy)
    if proxy.username:
        login = unquote(f"{proxy.username}:{proxy.password or ''}")
        headers.append((b"Proxy-Authorization", b"Basic " + b64encode(login.encode())))
    return h11.Request(method=request.method, target=request.target, headers=headers)


async def _send_request(
    client: h11.Connection, request: h11.Request, reader: asyncio.StreamReader, upstream_writer: asyncio.StreamWriter
) -> None:
    upstream = h11.Connection(h11.CLIENT)
    upstream_writer.write(upstream.send(request))
    while isinstance(event := await read_event(client, reader), h11.Data):
        upstream_writer.write(upstream.send(event))
        await upstream_writer.drain()
    upstream_writer.write(upstream.send(h11.EndOfMessage()))
    # A second request could be for another host. It closes the connection, and the browser retries on a new one.
    await reader.read(1)


async def _copy_response(
    upstream_reader: asyncio.StreamReader, writer: asyncio.StreamWriter, count_bytes: Callable[[int], None] | None
) -> None:
    try:
        await _copy_stream(upstream_reader, writer, count_bytes)
    except OSError:
        # Pass the reset on: after an orderly close, the browser would take a partial response for a complete one.
        with suppress(OSError):
            writer.get_extra_info("socket").setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, _ZERO_LINGER)
        writer.transport.abort()


async def _copy_stream(
    reader: asyncio.StreamReader, writer: asyncio.StreamWriter, count_bytes: Callable[[int], None] | None = None
) -> None:
    while chunk := await reader.read(CHUNK_BYTES):
        if count_bytes:
            count_bytes(len(chunk))
        writer.write(chunk)
        await writer.drain()
