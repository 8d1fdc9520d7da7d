"""An OpenAI-compatible chat server on loopback that returns scripted responses and records its requests.

with ModelServer(make_tool_call_response(urls=[url], find="price"), make_text_response("It costs 5.")) as server:
    ...  # Configure server.base_url, then assert on server.requests.
"""

import json
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Self


@dataclass(frozen=True)
class ModelRequest:
    path: str
    headers: dict[str, str]  # Keyed by lowercase name.
    body: dict[str, Any]

    @property
    def text(self) -> str:
        """The concatenated content of all messages."""
        return "\n".join(message["content"] for message in self.body["messages"])


@dataclass(frozen=True)
class ModelResponse:
    body: object  # Bytes are sent unchanged. Any other value is serialized as JSON.
    status: int = 200
    headers: dict[str, str] = field(default_factory=dict)


HANG = ModelResponse(b"")  # Never responds, and sets `client_disconnected` when the client disconnects.
DROP = ModelResponse(b"")  # Closes the connection without a response.
type Step = ModelResponse | Callable[[ModelRequest], ModelResponse]


def make_completion_response(message: dict[str, Any], finish_reason: str = "stop") -> ModelResponse:
    choice = {"index": 0, "message": {"role": "assistant", **message}, "finish_reason": finish_reason}
    return ModelResponse(
        {"id": "1", "object": "chat.completion", "created": 0, "model": "scripted", "choices": [choice]}
    )


def make_text_response(text: str | None, finish_reason: str = "stop") -> ModelResponse:
    return make_completion_response({"content": text}, finish_reason)


def make_tool_call_response(
    raw_arguments: object = None, /, *, name: str = "fetch_urls", **arguments: object
) -> ModelResponse:
    """Return a tool call with `arguments` as JSON, or with `raw_arguments` unchanged if given."""
    function = {"name": name, "arguments": json.dumps(arguments) if raw_arguments is None else raw_arguments}
    call = {"id": "call_1", "type": "function", "function": function}
    return make_completion_response({"content": None, "tool_calls": [call]}, "tool_calls")


def make_error_response(status: int, message: str) -> ModelResponse:
    return ModelResponse({"error": {"code": status, "message": message}}, status, {"retry-after-ms": "1"})


class ModelServer(ThreadingHTTPServer):
    """Responds to each request with the next step of `script`. The last step repeats."""

    def __init__(self, *script: Step) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.base_url = f"http://127.0.0.1:{self.server_port}/v1"
        self.script = list(script)
        self.requests: list[ModelRequest] = []
        self.request_received = threading.Event()
        self.client_disconnected = threading.Event()
        self._lock = threading.Lock()

    def __enter__(self) -> Self:
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()

    def get_response(self, request: ModelRequest) -> ModelResponse:
        with self._lock:
            self.requests.append(request)
            step = self.script.pop(0) if len(self.script) > 1 else self.script[0]
        self.request_received.set()
        return step(request) if callable(step) else step


class _Handler(BaseHTTPRequestHandler):
    server: ModelServer

    def do_POST(self) -> None:
        payload = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        request_headers = {name.lower(): value for name, value in self.headers.items()}
        response = self.server.get_response(ModelRequest(self.path, request_headers, payload))
        if response is HANG:
            try:
                self.rfile.read(1)
            finally:
                self.server.client_disconnected.set()
        elif response is not DROP:
            body = response.body if isinstance(response.body, bytes) else json.dumps(response.body).encode()
            self.send_response(response.status)
            headers = {"Content-Type": "application/json", "Content-Length": str(len(body)), **response.headers}
            for name, value in headers.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body)

    def log_message(self, *_: object) -> None:
        pass
