"""`pagegate.AsyncClient`: calls run concurrently, and cancelling one stops its work in the host."""

import asyncio
from contextlib import closing, suppress
from typing import Any, Literal, Self, Unpack, cast

from websockets.asyncio.client import ClientConnection
from websockets.asyncio.client import connect as open_websocket
from websockets.exceptions import ConnectionClosed
from websockets.frames import CloseCode

from pagegate.client.connection import (
    build_agent_path,
    build_websocket_options,
    find_running_host,
    handle_connect_errors,
    schedule_connect_attempts,
)
from pagegate.client.session import (
    FetchOptions,
    McpSession,
    Message,
    RetrieveOptions,
    create_host_stopped_error,
    unwrap_response,
    unwrap_tool_result,
)
from pagegate.core.results import PagesResult, SearchResponse


class AsyncClient:
    """One agent's connection, for asyncio. Approval requests show `name` to the user."""

    def __init__(self, name: str = "Python", role: Literal["main", "subagent"] = "main") -> None:
        self._name = name
        self._path = build_agent_path(role)
        self._connection: _Connection | None = None
        self._connect_lock = asyncio.Lock()

    async def web_retrieve(self, urls: str | list[str], **options: Unpack[RetrieveOptions]) -> PagesResult:
        return cast(PagesResult, await self.call("web_retrieve", urls=urls, **options))

    async def fetch_urls(self, urls: str | list[str], **options: Unpack[FetchOptions]) -> PagesResult:
        return cast(PagesResult, await self.call("fetch_urls", urls=urls, **options))

    async def web_search(self, query: str, max_results: int | None = None) -> SearchResponse:
        return cast(SearchResponse, await self.call("web_search", query=query, max_results=max_results))

    async def call(self, tool: str, /, **arguments: Any) -> Any:
        return unwrap_tool_result(await self._send_request("tools/call", {"name": tool, "arguments": arguments}))

    async def tools(self) -> list[Message]:
        return cast(list[Message], (await self._send_request("tools/list", {}))["tools"])

    async def close(self) -> None:
        connection, self._connection = self._connection, None
        if connection:
            await connection.socket.close()
            await connection.receive_task

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def _send_request(self, method: str, params: Message) -> Message:
        # The socket of a host that has just crashed still appears open, so retry once on a reused connection.
        for _ in range(2 if self._connection else 1):
            connection = await self._ensure_connection()
            if response := await connection.send_request(method, params):
                return unwrap_response(response)
            if self._connection is None or connection.socket.close_code == CloseCode.GOING_AWAY:
                break  # A retry would undo `close` or `pagegate stop`.
        raise create_host_stopped_error()

    async def _ensure_connection(self) -> _Connection:
        async with self._connect_lock:
            if self._connection is None or self._connection.receive_task.done():
                socket, session = await _connect(self._path), McpSession(self._name)
                with suppress(ConnectionClosed):  # `send_request` reports it.
                    for frame in session.create_handshake():
                        await socket.send(frame)
                self._connection = _Connection(socket, session)
            return self._connection


class _Connection:
    """Drives one session over an asyncio WebSocket."""

    def __init__(self, socket: ClientConnection, session: McpSession) -> None:
        self.socket = socket
        self._session = session
        self._response_futures: dict[int, asyncio.Future[Message]] = {}
        self.receive_task = asyncio.create_task(self._receive_responses())

    async def send_request(self, method: str, params: Message) -> Message | None:
        """Return the response, or None if the connection closed first."""
        request_id, frame = self._session.create_request(method, params)
        future = self._response_futures[request_id] = asyncio.get_running_loop().create_future()
        try:
            await self._send_frame(frame)
            await asyncio.wait([future, self.receive_task], return_when=asyncio.FIRST_COMPLETED)
            return future.result() if future.done() else None
        except asyncio.CancelledError:
            await self._send_frame(self._session.cancel_request(request_id))
            raise
        finally:
            del self._response_futures[request_id]

    async def _send_frame(self, frame: str) -> None:
        with suppress(ConnectionClosed):  # `receive_task` also detects it, and ends.
            await self.socket.send(frame)

    async def _receive_responses(self) -> None:
        with suppress(ConnectionClosed):
            async for frame in self.socket:
                for request_id, response in self._session.receive_frame(frame).items():
                    if future := self._response_futures.get(request_id):
                        future.set_result(response)


async def _connect(path: str) -> ClientConnection:
    """The asyncio counterpart of `connection.connect`."""
    with closing(schedule_connect_attempts(start=True)) as delays:
        while True:
            await asyncio.sleep(next(delays))
            if host := find_running_host():
                with handle_connect_errors():
                    return await open_websocket(host.build_url(path), **build_websocket_options(path))
