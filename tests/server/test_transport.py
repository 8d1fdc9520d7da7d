"""An agent's connection, over a fake socket whose client can stop reading."""

import asyncio
import json
from types import SimpleNamespace

import pytest
from websockets.exceptions import ConnectionClosed

from pagegate.server.mcp import serve_agent
from pagegate.server.transport import MAX_PENDING_SENDS
from pagegate.tools.context import Caller, ToolResult

CLIENT_INFO = {"name": "test agent", "version": "1"}
INITIALIZE_PARAMS = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": CLIENT_INFO}
STATELESS_META = {
    "io.modelcontextprotocol/protocolVersion": "2026-07-28",
    "io.modelcontextprotocol/clientInfo": CLIENT_INFO,
    "io.modelcontextprotocol/clientCapabilities": {},
}
each_protocol_version = pytest.mark.parametrize("meta", [{}, STATELESS_META], ids=["2025-11-25", "2026-07-28"])


class FakeSocket:
    """Runs `serve_agent` on itself. Every tool call invokes `run_tool` with the progress callback."""

    def __init__(self, meta, run_tool):
        self.requests, self.responses, self.client_reading = asyncio.Queue(), asyncio.Queue(), asyncio.Event()
        self._needs_handshake = not meta
        self._meta = meta | {"progressToken": 1}
        services = SimpleNamespace(snapshots=SimpleNamespace(remove_owner=lambda _: None))
        self._registry = SimpleNamespace(call_tool=lambda *arguments: run_tool(arguments[-1]), services=services)

    async def __aenter__(self):
        self.client_reading.set()
        self._server_task = asyncio.create_task(serve_agent(self, Caller(), self._registry))
        if self._needs_handshake:
            self._enqueue_request(0, "initialize", INITIALIZE_PARAMS)
            await self.responses.get()
        return self

    async def __aexit__(self, *_):
        self.requests.put_nowait(None)
        self.client_reading.set()
        await self._server_task

    def call_tool(self, request_id):
        self._enqueue_request(request_id, "tools/call", {"name": "tool", "_meta": self._meta})

    def _enqueue_request(self, request_id, method, params):
        self.requests.put_nowait(json.dumps({"jsonrpc": "2.0", "id": request_id, "method": method, "params": params}))

    async def recv(self):
        if frame := await self.requests.get():
            return frame
        raise ConnectionClosed(None, None)

    async def send(self, frame, text=None):
        self.responses.put_nowait(json.loads(frame))
        await self.client_reading.wait()


@each_protocol_version
def test_unread_responses_apply_backpressure(meta):
    request_ids = range(1, 3 * MAX_PENDING_SENDS)

    async def run_tool(_report_progress):
        return ToolResult({}, "text")

    async def main():
        async with FakeSocket(meta, run_tool) as socket:
            socket.client_reading.clear()
            for request_id in request_ids:
                socket.call_tool(request_id)
            for _ in range(20 * len(request_ids)):  # Enough event loop iterations to receive every request.
                await asyncio.sleep(0)
            assert socket.requests.qsize() > MAX_PENDING_SENDS
            socket.client_reading.set()
            responses = [await socket.responses.get() for _ in request_ids]
            assert sorted(response["id"] for response in responses if "result" in response) == list(request_ids)

    asyncio.run(main())


@each_protocol_version
def test_unread_progress_does_not_block_tool(meta, monkeypatch):
    monkeypatch.setattr("pagegate.server.mcp.PROGRESS_TIMEOUT_SECONDS", 0.05)

    async def main():
        tool_resumed = asyncio.Event()

        async def run_tool(report_progress):
            await report_progress("Waiting")
            tool_resumed.set()
            return ToolResult({}, "text")

        async with FakeSocket(meta, run_tool) as socket:
            socket.client_reading.clear()
            socket.call_tool(1)
            await asyncio.wait_for(tool_resumed.wait(), 10)

    asyncio.run(main())


@each_protocol_version
@pytest.mark.parametrize(
    ("data", "text"),
    [({}, "\ud800"), ({"title": "\ud800"}, "text"), ({"pages": [{"content": "\ud800"}]}, "\ud800")],
    ids=["text", "data", "both"],
)
def test_unserializable_result_fails_only_its_call(meta, data, text):
    results = iter([ToolResult(data, text), ToolResult({}, "text")])

    async def run_tool(_report_progress):
        return next(results)

    async def main():
        async with FakeSocket(meta, run_tool) as socket:
            for request_id, expected_code in ((1, "unsupported_type"), (2, None)):
                socket.call_tool(request_id)
                response = await asyncio.wait_for(socket.responses.get(), 10)
                assert (response["id"], response["result"]["isError"]) == (request_id, expected_code is not None)
                assert response["result"]["structuredContent"].get("code") == expected_code

    asyncio.run(main())
