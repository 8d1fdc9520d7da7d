"""Serve an agent's connection: the MCP SDK's server, backed by the tool registry."""

import asyncio
import itertools
from contextlib import suppress
from typing import Any

import mcp_types as types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server
from websockets.asyncio.server import ServerConnection

from pagegate.core.redaction import redact
from pagegate.server.transport import WebSocketTransport
from pagegate.tools.context import Caller, ToolResult
from pagegate.tools.formatting import create_failure_result, format_single_line
from pagegate.tools.pages import create_internal_failure
from pagegate.tools.registry import ToolRegistry
from pagegate.version import __version__

MAX_AGENT_NAME_LENGTH = 60
DEFAULT_AGENT_NAME = "An unnamed agent"
PROGRESS_TIMEOUT_SECONDS = 1


async def serve_agent(socket: ServerConnection, caller: Caller, registry: ToolRegistry) -> None:
    async def list_tools(_context: ServerRequestContext[Any], _params: object) -> types.ListToolsResult:
        return types.ListToolsResult.model_validate({"tools": registry.list_tools(caller)})

    async def call_tool(
        context: ServerRequestContext[Any], params: types.CallToolRequestParams
    ) -> types.CallToolResult:
        progress_counter = itertools.count(1)

        async def report_progress(message: str) -> None:
            # A shared load may outlive the call that started it, and must not block on a client that stops reading.
            with suppress(Exception):
                async with asyncio.timeout(PROGRESS_TIMEOUT_SECONDS):
                    await context.session.report_progress(next(progress_counter), message=redact(message))

        agent_name = _get_agent_name(context)
        result = await registry.call_tool(caller, agent_name, params.name, params.arguments or {}, report_progress)
        return _convert_result(result)

    server: Server[Any] = Server("pagegate", version=__version__, on_list_tools=list_tools, on_call_tool=call_tool)
    server.middleware.clear()  # The only default middleware is OpenTelemetry tracing, which has no exporter here.
    transport = WebSocketTransport(socket, _create_fallback_result)
    try:
        await server.run(transport, transport, server.create_initialization_options())
    finally:
        registry.services.snapshots.remove_owner(caller)


def _get_agent_name(context: ServerRequestContext[Any]) -> str:
    client_params = context.session.client_params
    name = client_params.client_info.name if client_params else ""
    return format_single_line(name, MAX_AGENT_NAME_LENGTH) or DEFAULT_AGENT_NAME


def _convert_result(result: ToolResult) -> types.CallToolResult:
    content: list[types.ContentBlock] = [types.TextContent(text=result.text)]
    return types.CallToolResult(content=content, structured_content=result.data, is_error=result.is_error)


def _create_fallback_result() -> dict[str, Any]:
    result = _convert_result(create_failure_result(create_internal_failure()))
    return result.model_dump(by_alias=True, include={"content", "structured_content", "is_error"}, exclude_none=True)
