"""The table of tools, their MCP definitions, and the single entry point that runs a call."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import cache
from typing import Any

from pagegate.config.settings import RenderingMode, ToolName
from pagegate.core.errors import Failure
from pagegate.tools import fetch_urls, presets, web_retrieve, web_search
from pagegate.tools.arguments import Arguments
from pagegate.tools.context import CallContext, Caller, ReportProgress, ToolResult, ToolServices
from pagegate.tools.formatting import create_failure_result
from pagegate.tools.pages import create_internal_failure

MAX_CALLS_PER_CONNECTION = 100
MAX_CALLS_PER_HOST = 1000
GRACE_SECONDS = 0.5  # Reads end at the call's deadline. This extra time is for formatting their results.


@dataclass(frozen=True)
class Tool:
    description: str
    arguments_type: type[Arguments]
    handler: Callable[[CallContext, Any], Awaitable[ToolResult]]
    is_read_only: bool = True


TOOLS: frozendict[str, Tool] = frozendict(
    web_retrieve=Tool(web_retrieve.DESCRIPTION, web_retrieve.RetrieveArguments, web_retrieve.web_retrieve),
    fetch_urls=Tool(fetch_urls.DESCRIPTION, fetch_urls.FetchArguments, fetch_urls.fetch_urls),
    web_search=Tool(web_search.DESCRIPTION, web_search.SearchArguments, web_search.web_search),
    http_get_web_page=Tool(
        "Get the minified source of a text page (HTML, JSON, XML). Fails on large pages.",
        presets.SourceArguments,
        presets.http_get_web_page,
    ),
    http_get_web_page_as_markdown=Tool(
        "Get a whole web page as Markdown, or save it to a file.",
        presets.MarkdownArguments,
        presets.http_get_web_page_as_markdown,
        is_read_only=False,
    ),
    fetch_webpage=Tool("Get the main content of a web page.", presets.UrlArguments, presets.fetch_webpage),
    fetch_url=Tool(
        "Get an https URL, or a URL on a server in the user's local_hosts, as plain text.",
        presets.TextArguments,
        presets.fetch_url,
    ),
)


@cache
def _build_tool_definition(name: ToolName, rendering_mode: RenderingMode) -> dict[str, Any]:
    tool = TOOLS[name]
    schema = tool.arguments_type.build_input_schema()
    if render_js := schema["properties"].get("render_js"):
        if rendering_mode == "disabled":
            del schema["properties"]["render_js"]
        elif rendering_mode != "auto":
            render_js["default"] = rendering_mode == "default"
    annotations = {"readOnlyHint": tool.is_read_only}
    return {"name": name, "description": tool.description, "inputSchema": schema, "annotations": annotations}


class ToolRegistry:
    def __init__(self, services: ToolServices) -> None:
        self.services = services
        self._active_call_count = 0

    def list_tools(self, caller: Caller) -> list[dict[str, Any]]:
        """Return the MCP definitions of the tools that are available to `caller`."""
        rendering_mode = self.services.reader.loader.get_rendering_mode()
        settings = self.services.consent.policy.config.get_last_valid()
        return [_build_tool_definition(name, rendering_mode) for name in caller.get_available_tools(settings)]

    async def call_tool(
        self, caller: Caller, agent: str, tool_name: str, raw_arguments: dict[str, Any], report_progress: ReportProgress
    ) -> ToolResult:
        """Run one tool call. Every error is returned as a failure result, never raised."""
        self._active_call_count += 1
        caller.active_call_count += 1
        try:
            if self._active_call_count > MAX_CALLS_PER_HOST or caller.active_call_count > MAX_CALLS_PER_CONNECTION:
                raise Failure("busy", "Too many concurrent calls.")
            call = CallContext(self.services, caller, agent, tool_name, report_progress)
            tool = TOOLS[call.tool]
            async with asyncio.timeout(call.limits.call_timeout + GRACE_SECONDS):
                return await tool.handler(call, tool.arguments_type.parse_values(raw_arguments))
        except Failure as failure:
            return create_failure_result(failure)
        except TimeoutError:
            return create_failure_result(Failure("timeout", "The call timed out."))
        except Exception:
            return create_failure_result(create_internal_failure())
        finally:
            self._active_call_count -= 1
            caller.active_call_count -= 1
