"""The context of one tool call: its caller, services, limits and result."""

import time
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from typing import Any, Literal

from pagegate.config.settings import Settings, ToolName
from pagegate.consent.authorizer import Authorizer
from pagegate.consent.context import ReadContext
from pagegate.consent.services import ConsentServices
from pagegate.core.errors import Failure
from pagegate.fetch.http import HttpClient
from pagegate.pipeline.cache import SnapshotStore
from pagegate.pipeline.reader import Reader
from pagegate.workers.pool import WorkerPool

Role = Literal["main", "subagent"]
type ReportProgress = Callable[[str], Awaitable[None]]


@dataclass(frozen=True)
class ToolServices:
    consent: ConsentServices
    http: HttpClient
    workers: WorkerPool
    reader: Reader
    snapshots: SnapshotStore


@dataclass(eq=False)
class Caller:
    """One agent connection."""

    role: Role = "main"
    tool_filter: frozenset[str] | None = None  # The `tools` parameter of the connection URL.
    active_call_count: int = 0

    def get_available_tools(self, settings: Settings) -> list[ToolName]:
        return [name for name in dict.fromkeys(settings.tools) if not self.get_unavailable_reason(name, settings)]

    def get_unavailable_reason(self, tool_name: str, settings: Settings) -> str | None:
        if not settings.enabled:
            return "the config has enabled = false"
        if tool_name not in settings.tools:
            return "the config's `tools` does not list it"
        if tool_name == "web_retrieve" and settings.target_agents not in ("all", self.role):
            return f'the config has target_agents = "{settings.target_agents}", and the role is {self.role}'
        if self.tool_filter is not None and tool_name not in self.tool_filter:
            return f"the connection URL has tools={','.join(sorted(self.tool_filter))[:200]}"
        return None


class CallContext:
    def __init__(
        self, services: ToolServices, caller: Caller, agent: str, tool_name: str, report_progress: ReportProgress
    ) -> None:
        """Raise `invalid_arguments` unless `tool_name` is available to `caller`."""
        self.services = services
        self.caller = caller
        self.agent = agent
        self.report_progress = report_progress
        self.settings = services.consent.policy.get_settings()
        self.available_tools = caller.get_available_tools(self.settings)
        self.tool = self._validate_tool_name(tool_name)
        self.limits = self.settings.limits[self.tool]
        self.deadline = time.monotonic() + self.limits.call_timeout

    def get_remaining_seconds(self) -> float:
        return self.deadline - time.monotonic()

    def create_read_context(self, signed_in: bool = False, public_only: bool = False) -> ReadContext:
        return ReadContext(
            self.agent,
            self.tool,
            self.limits,
            self.deadline,
            signed_in,
            public_only,
            report_progress=self.report_progress,
        )

    def create_authorizer(self, signed_in: bool = False, public_only: bool = False) -> Authorizer:
        return self.services.consent.create_authorizer(self.create_read_context(signed_in, public_only))

    def _validate_tool_name(self, tool_name: str) -> ToolName:
        for available_tool in self.available_tools:
            if available_tool == tool_name:
                return available_tool
        if self.available_tools:
            suggestion = f"Use one of: {', '.join(self.available_tools)}."
        else:
            suggestion = "Tell the user that no Pagegate tool is available."
        reason = self.caller.get_unavailable_reason(tool_name, self.settings)
        raise Failure("invalid_arguments", f"name: tool {tool_name[:60]!r} is unavailable: {reason}.", suggestion)


@dataclass(frozen=True)
class ToolResult:
    data: Mapping[str, Any]  # MCP's `structuredContent`.
    text: str  # The same result, formatted for a model.
    is_error: bool = False
