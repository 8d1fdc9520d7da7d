"""Adapt a WebSocket to the read and write streams of the MCP SDK, which has no WebSocket transport."""

import asyncio
import json
from collections.abc import Callable
from contextlib import suppress
from typing import Any, Self

import anyio
import mcp_types as types
from mcp.shared.message import SessionMessage
from pydantic import ValidationError
from websockets.asyncio.server import ServerConnection
from websockets.exceptions import ConnectionClosed

MAX_PENDING_SENDS = 100  # Backpressure: at this many, `receive` blocks until the client reads.


class WebSocketTransport:
    def __init__(self, socket: ServerConnection, create_fallback_result: Callable[[], dict[str, Any]]) -> None:
        """`create_fallback_result` returns the fields that replace those of a result that cannot be serialized."""
        self._socket = socket
        self._create_fallback_result = create_fallback_result
        self._send_semaphore = asyncio.Semaphore(MAX_PENDING_SENDS)

    async def receive(self) -> SessionMessage:
        if self._send_semaphore.locked():
            await self._send_semaphore.acquire()
            self._send_semaphore.release()
        with suppress(ConnectionClosed):
            while True:
                if message := await self._decode_frame(await self._socket.recv()):
                    return SessionMessage(message)
        raise anyio.EndOfStream

    async def send(self, item: SessionMessage, /) -> None:
        try:
            frame = _encode_message(item.message)
        except ValueError:  # UTF-8 cannot encode a lone surrogate.
            if not isinstance(item.message, types.JSONRPCResponse):
                raise
            result = item.message.result | self._create_fallback_result()
            frame = _encode_message(item.message.model_copy(update={"result": result}))
        with suppress(ConnectionClosed):
            async with self._send_semaphore:
                await self._socket.send(frame, text=True)

    async def _decode_frame(self, frame: str | bytes) -> types.JSONRPCMessage | None:
        """Return None for an invalid frame, after sending an error unless it is a notification or a response."""
        try:
            fields = json.loads(frame)
        except ValueError, RecursionError:
            await self._send_error(None, types.PARSE_ERROR, "The frame is not valid JSON.")
            return None
        fields = fields if isinstance(fields, dict) else {}
        request_id, method = fields.get("id"), fields.get("method")
        # Some clients send notifications with a null ID. The SDK would parse a request with an invalid ID as one.
        is_null_id_notification = request_id is None and str(method).startswith("notifications/")
        is_request = method and "id" in fields and not is_null_id_notification
        with suppress(ValidationError):
            if is_request:
                return types.JSONRPCRequest.model_validate_json(frame)
            return types.jsonrpc_message_adapter.validate_json(frame, by_name=False)
        if is_request or not (method or fields.keys() & {"result", "error"}):
            await self._send_error(request_id, types.INVALID_REQUEST, "Send one valid JSON-RPC request in each frame.")
        return None

    async def _send_error(self, request_id: object, code: int, message: str) -> None:
        response_id = request_id if type(request_id) in (int, str) else None
        response = {"jsonrpc": "2.0", "id": response_id, "error": {"code": code, "message": message}}
        await self._socket.send(json.dumps(response))

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> SessionMessage:
        try:
            return await self.receive()
        except anyio.EndOfStream:
            raise StopAsyncIteration from None

    async def aclose(self) -> None:
        """Do nothing: the WebSocket server closes the socket."""

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()


def _encode_message(message: types.JSONRPCMessage) -> bytes:
    return types.jsonrpc_message_adapter.dump_json(message, by_alias=True, exclude_unset=True)
