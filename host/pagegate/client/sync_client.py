"""`pagegate.Client`: call the tools from Python. It starts the host if necessary, and reconnects after a restart."""

import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any, Literal, Self, Unpack, cast

from websockets.exceptions import ConnectionClosed
from websockets.frames import CloseCode
from websockets.protocol import State

from pagegate.client.connection import build_agent_path, connect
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


class Client:
    """One agent's connection, which runs one call at a time. Approval requests show `name` to the user."""

    def __init__(
        self,
        name: str = "Python",
        role: Literal["main", "subagent"] = "main",
        on_progress: Callable[[str], None] | None = None,
    ) -> None:
        self._name = name
        self._path = build_agent_path(role)
        self._on_progress = on_progress
        self._connection: _Connection | None = None
        self._request_lock = threading.Lock()

    def web_retrieve(self, urls: str | list[str], **options: Unpack[RetrieveOptions]) -> PagesResult:
        return cast(PagesResult, self.call("web_retrieve", urls=urls, **options))

    def fetch_urls(self, urls: str | list[str], **options: Unpack[FetchOptions]) -> PagesResult:
        return cast(PagesResult, self.call("fetch_urls", urls=urls, **options))

    def web_search(self, query: str, max_results: int | None = None) -> SearchResponse:
        return cast(SearchResponse, self.call("web_search", query=query, max_results=max_results))

    def call(self, tool: str, /, **arguments: Any) -> Any:
        return unwrap_tool_result(self._send_request("tools/call", {"name": tool, "arguments": arguments}))

    def tools(self) -> list[Message]:
        return cast(list[Message], self._send_request("tools/list", {})["tools"])

    def close(self) -> None:
        if self._connection:
            self._connection.socket.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _send_request(self, method: str, params: Message) -> Message:
        with self._request_lock:
            if self._connection and self._connection.socket.state is State.OPEN:
                with suppress(ConnectionClosed):  # The socket of a host that has just crashed still appears open.
                    return self._connection.send_request(method, params)
                if self._connection.socket.close_code == CloseCode.GOING_AWAY:  # A retry would undo `pagegate stop`.
                    raise create_host_stopped_error()
            self._connection = _Connection(self._path, McpSession(self._name, self._on_progress))
            try:
                self._connection.send_handshake()
                return self._connection.send_request(method, params)
            except ConnectionClosed:
                raise create_host_stopped_error() from None


class _Connection:
    """Drives one session over a blocking WebSocket."""

    def __init__(self, path: str, session: McpSession) -> None:
        self.socket = connect(path)
        self._session = session

    def send_handshake(self) -> None:
        for frame in self._session.create_handshake():
            self.socket.send(frame)

    def send_request(self, method: str, params: Message) -> Message:
        request_id, frame = self._session.create_request(method, params)
        self.socket.send(frame)
        try:
            while request_id not in (responses := self._session.receive_frame(self.socket.recv())):
                pass
        except KeyboardInterrupt:
            with suppress(ConnectionClosed):
                self.socket.send(self._session.cancel_request(request_id))
            raise
        return unwrap_response(responses[request_id])
