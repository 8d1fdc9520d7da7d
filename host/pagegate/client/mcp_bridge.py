"""`pagegate mcp`: forward MCP messages between stdio and the host, and reconnect when the host restarts."""

import json
import sys
import threading
from contextlib import suppress
from typing import Any

from websockets.exceptions import ConnectionClosed
from websockets.frames import CloseCode
from websockets.sync.client import ClientConnection

from pagegate.client.connection import connect
from pagegate.core.errors import SetupError

type RequestId = str | int

INTERNAL_ERROR = -32603
REPLAYED_HANDSHAKE_ID = "pagegate-replayed-handshake"
DRAIN_TIMEOUT_SECONDS = 3  # A client may close stdin directly after its last request.


class McpBridge:
    def __init__(self, path: str) -> None:
        self._path = path
        self._socket: ClientConnection | None = None
        self._handshake_frames: list[str] = []
        self._pending_requests: dict[RequestId, str] = {}
        self._retried_ids: set[RequestId] = set()
        self._send_lock = threading.Lock()
        # Never held during a send. The host applies backpressure until the receiving thread reads, which needs it.
        self._pending_condition = threading.Condition()

    def run(self) -> None:
        for line in sys.stdin.buffer:
            if frame := line.decode("utf-8-sig", errors="replace").strip():
                self._forward_client_frame(frame)
        with self._pending_condition:
            self._pending_condition.wait_for(lambda: not self._pending_requests, DRAIN_TIMEOUT_SECONDS)

    def _forward_client_frame(self, frame: str) -> None:
        message = _parse_message(frame)
        method, request_id, params = message.get("method"), message.get("id"), message.get("params")
        with self._send_lock:
            with self._pending_condition:
                if method and isinstance(request_id, str | int):
                    self._pending_requests[request_id] = frame
                elif method == "notifications/cancelled" and isinstance(params, dict):
                    self._remove_pending_request(params.get("requestId"))
            is_notification = method and request_id is None
            if self._socket or not is_notification:  # A notification does not start the host.
                self._send_to_host([frame])
            if method == "initialize":
                self._handshake_frames = [json.dumps(message | {"id": REPLAYED_HANDSHAKE_ID})]
            elif method == "notifications/initialized":
                self._handshake_frames[1:] = [frame]

    def _send_to_host(self, frames: list[str]) -> None:
        if self._socket is None:
            try:
                self._socket = connect(self._path)
            except SetupError as error:
                self._fail_requests(list(self._pending_requests), str(error))
                return
            threading.Thread(target=self._forward_host_frames, args=(self._socket,), daemon=True).start()
            frames = [*self._handshake_frames, *frames]
        with suppress(ConnectionClosed):  # The receiving thread also detects it, and calls `_handle_disconnect`.
            for frame in frames:
                self._socket.send(frame)

    def _forward_host_frames(self, socket: ClientConnection) -> None:
        with suppress(ConnectionClosed):
            for frame in socket:
                message = json.loads(frame)
                message.get("result", {}).pop("structuredContent", None)  # It would duplicate `content` for a model.
                if message.get("id") != REPLAYED_HANDSHAKE_ID:
                    self._send_to_client(message)
        self._handle_disconnect(socket.close_code)

    def _handle_disconnect(self, close_code: int | None) -> None:
        """After a crash, retry each pending request once. After `pagegate stop`, only a new request starts the host."""
        with self._send_lock:
            self._socket = None
            if close_code == CloseCode.MESSAGE_TOO_BIG:
                self._fail_requests(list(self._pending_requests), "A request exceeded Pagegate's limit of 1 MiB.")
            failed_ids = self._pending_requests if close_code == CloseCode.GOING_AWAY else self._retried_ids
            self._fail_requests(list(failed_ids), "The Pagegate host stopped. Retry the call.")
            if self._pending_requests:
                self._retried_ids.update(self._pending_requests)
                self._send_to_host(list(self._pending_requests.values()))

    def _fail_requests(self, request_ids: list[RequestId], error_message: str) -> None:
        error = {"code": INTERNAL_ERROR, "message": error_message}
        for request_id in request_ids:
            self._send_to_client({"jsonrpc": "2.0", "id": request_id, "error": error})

    def _send_to_client(self, message: dict[str, Any]) -> None:
        with self._pending_condition:
            with suppress(BrokenPipeError):  # The client has exited, so `run` is about to reach the end of stdin.
                sys.stdout.buffer.write(json.dumps(message, ensure_ascii=False).encode(errors="replace") + b"\n")
                sys.stdout.buffer.flush()
            if "method" not in message:
                self._remove_pending_request(message.get("id"))

    def _remove_pending_request(self, request_id: object) -> None:
        if isinstance(request_id, str | int):
            self._pending_requests.pop(request_id, None)
            self._retried_ids.discard(request_id)
            self._pending_condition.notify()


def _parse_message(frame: str) -> dict[str, Any]:
    """Return {} for a malformed frame, which is still forwarded so that the host sends the error response."""
    try:
        message = json.loads(frame)
    except ValueError, RecursionError:
        return {}
    return message if isinstance(message, dict) else {}
