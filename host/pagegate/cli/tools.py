"""`pagegate tools` and `pagegate mcp`."""

from argparse import Namespace
from typing import Any

from pagegate.cli.terminal import format_json, print_output
from pagegate.client.connection import build_agent_path
from pagegate.client.sync_client import Client
lazy from pagegate.client.mcp_bridge import McpBridge


def run_tools(options: Namespace) -> None:
    tools = Client("Command line", options.role).tools()
    if options.json:
        print_output(format_json([_convert_schema(tool, options.format) for tool in tools]))
        return
    for tool in tools:
        schema = tool["inputSchema"]
        parameters = ", ".join(name if name in schema["required"] else f"{name}?" for name in schema["properties"])
        print_output(f"{tool['name']}({parameters})\n  {tool['description']}")


def run_mcp(options: Namespace) -> None:
    McpBridge(build_agent_path(options.role, None if options.tools is None else options.tools.split(","))).run()


def _convert_schema(mcp_tool: dict[str, Any], api_format: str) -> dict[str, Any]:
    common = {"name": mcp_tool["name"], "description": mcp_tool["description"]}
    if api_format == "openai":
        return {"type": "function", "function": common | {"parameters": mcp_tool["inputSchema"]}}
    if api_format == "anthropic":
        return common | {"input_schema": mcp_tool["inputSchema"]}
    return mcp_tool
