"""Bidirectional RPC over one WebSocket, used by the confirmation page, the terminal and the extension.

A request is {"id", "method", "params"}. Its response is {"id", "result"} or {"id", "error": {"code", "message"}},
where the error may also have a "suggestion". A notification has no id and gets no response.
The notification {"method": "cancel", "params": {"id"}} cancels a request.
"""

import asyncio
import itertools
import json
import logging
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any

from websockets.asyncio.connection import Connection
from websockets.exceptions import ConnectionClosed

from pagegate.core.errors import SUGGESTIONS, ErrorCode, Failure, SetupError

log = logging.getLogger(__name__)

type Handler = Callable[[str, dict[str, Any]], Awaitable[Any]]


class RpcPeer:
    def __init__(self, socket: Connection) -> None:
        self._socket = socket
        self._request_ids = itertools.count(1)
        self._pending_responses: dict[int, asyncio.Future[Any]] = {}
        self._tasks: set[asyncio.Task[None]] = set()
        self._is_closed = False

    async def serve(self, handler: Handler) -> None:
        """Handle each incoming request in its own task until the socket closes."""
        try:
            with suppress(ConnectionClosed):
                async for frame in self._socket:
                    self._dispatch_message(frame, handler)
        finally:
            self._is_closed = True
            for response in self._pending_responses.values():
                if not response.done():
                    response.set_exception(_create_disconnected_error())
            for task in self._tasks:
                task.cancel()

    async def call(self, method: str, params: dict[str, Any]) -> Any:
        if self._is_closed:
            raise _create_disconnected_error()
        request_id = next(self._request_ids)
        response = self._pending_responses[request_id] = asyncio.get_running_loop().create_future()
        try:
            await self._send_message({"id": request_id, "method": method, "params": params})
            return await response
        except asyncio.CancelledError:
            self._start_task(self.notify("cancel", {"id": request_id}))
            raise
        finally:
            del self._pending_responses[request_id]

    async def notify(self, method: str, params: dict[str, Any]) -> None:
        await self._send_message({"method": method, "params": params})

    def _dispatch_message(self, frame: str | bytes, handler: Handler) -> None:
        try:
            message = json.loads(frame)
            if "method" in message:
                self._start_task(self._handle_request(message, handler))
            elif (response := self._pending_responses.get(message["id"])) and not response.done():
                if error := message.get("error"):
                    code: ErrorCode = error["code"] if error.get("code") in SUGGESTIONS else "browser_unavailable"
                    response.set_exception(Failure(code, str(error.get("message")), error.get("suggestion")))
                else:
                    response.set_result(message.get("result"))
        except ValueError, TypeError, KeyError, AttributeError:
            log.warning("Ignored a malformed RPC message")

    async def _handle_request(self, message: dict[str, Any], handler: Handler) -> None:
        try:
            response = {"result": await handler(message["method"], message.get("params") or {})}
        except Failure as failure:
            response = {"error": {"code": failure.code, "message": failure.message, "suggestion": failure.suggestion}}
        except SetupError as error:
            response = {"error": {"code": "setup", "message": str(error)}}
        except Exception:
            log.exception("RPC method %r failed", message["method"])
            response = {"error": {"code": "internal", "message": "Pagegate had an internal error; see host.log."}}
        if "id" in message:
            await self._send_message({"id": message["id"], **response})

    def _start_task(self, awaitable: Awaitable[None]) -> None:
        task = asyncio.ensure_future(awaitable)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    async def _send_message(self, message: dict[str, Any]) -> None:
        with suppress(ConnectionClosed):  # `serve` also detects this, and fails the pending requests.
            await self._socket.send(json.dumps(message))


def _create_disconnected_error() -> Failure:
    return Failure("browser_unavailable", "The browser closed or lost its connection.")
