"""The client side of one MCP connection, without I/O. `Client` and `AsyncClient` send and receive its frames."""

import itertools
import json
from collections.abc import Callable
from typing import Any, TypedDict, cast

from pagegate.core.errors import Failure
from pagegate.version import __version__

type Message = dict[str, Any]

PROTOCOL_VERSION = "2025-11-25"
INITIALIZE_REQUEST_ID = 0


class PageOptions(TypedDict, total=False):
    max_chars: int
    render_js: bool
    signed_in: bool
    full_page: bool


class RetrieveOptions(PageOptions, total=False):
    prompt: str
    use_cache: bool


class FetchOptions(PageOptions, total=False):
    offset: int
    find: str


class McpSession:
    def __init__(self, client_name: str, on_progress: Callable[[str], None] | None = None) -> None:
        self._client_name = client_name
        self._on_progress = on_progress
        self._request_ids = itertools.count(INITIALIZE_REQUEST_ID + 1)
        self._pending_ids: set[int] = set()

    def create_handshake(self) -> list[str]:
        """The host processes frames in order, so a request may follow these without waiting for a response."""
        client_info = {"name": self._client_name, "version": __version__}
        params = {"protocolVersion": PROTOCOL_VERSION, "capabilities": {}, "clientInfo": client_info}
        return [
            _encode_message(id=INITIALIZE_REQUEST_ID, method="initialize", params=params),
            _encode_message(method="notifications/initialized", params={}),
        ]

    def create_request(self, method: str, params: Message) -> tuple[int, str]:
        """Return the request's ID and its frame."""
        request_id = next(self._request_ids)
        if self._on_progress:
            params = params | {"_meta": {"progressToken": request_id}}
        frame = _encode_message(id=request_id, method=method, params=params)
        self._pending_ids.add(request_id)
        return request_id, frame

    def cancel_request(self, request_id: int) -> str:
        """Return the frame that cancels the request. A response that still arrives is ignored."""
        self._pending_ids.discard(request_id)
        return _encode_message(method="notifications/cancelled", params={"requestId": request_id})

    def receive_frame(self, frame: str | bytes) -> dict[int, Message]:
        """Return the response of each pending request that `frame` completes, by request ID."""
        message = json.loads(frame)
        if "method" in message:
            if self._on_progress and message["method"] == "notifications/progress":
                self._on_progress(message["params"].get("message", ""))
            return {}
        # A null ID means that the host could not parse some request, which would otherwise wait forever.
        completed_ids = self._pending_ids.copy() if message["id"] is None else self._pending_ids & {message["id"]}
        self._pending_ids -= completed_ids
        return dict.fromkeys(completed_ids, message)


def unwrap_response(response: Message) -> Message:
    if "error" in response:
        raise Failure("invalid_arguments", response["error"]["message"])
    return cast(Message, response["result"])


def unwrap_tool_result(result: Message) -> Any:
    """Raise Failure if the whole call failed. The failure of a single page is part of the returned data."""
    data = result["structuredContent"]
    if "error" in data:
        raise Failure(data["code"], data["error"], data["suggestion"])
    return data


def create_host_stopped_error() -> Failure:
    return Failure("busy", "The Pagegate host stopped during the call.", "Retry the call.")


def _encode_message(**fields: object) -> str:
    return json.dumps({"jsonrpc": "2.0", **fields})
