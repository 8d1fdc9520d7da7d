"""The immutable inputs of authorization: who reads, with which tool, and under which limits."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Literal

from pagegate.config.settings import Limits, ToolName
from pagegate.core.urls import Url

# pass_through: a signed-in read crosses this origin for single sign-on, and its pages are never returned.
type Identity = Literal["anonymous", "signed_in", "pass_through"]


@dataclass(frozen=True)
class ReadContext:
    agent: str
    tool: ToolName
    limits: Limits
    call_deadline: float  # A `time.monotonic` value.
    signed_in: bool = False
    public_only: bool = False  # A public page may have chosen the URL, so private hosts are refused.
    only_endpoint: str | None = None  # Replaces the user's rules: this endpoint is allowed, and all others are denied.
    report_progress: Callable[[str], Awaitable[None]] | None = None

    def describe_access(self, url: Url) -> Access:
        return Access(url, self.agent, self.tool, "signed_in" if self.signed_in else "anonymous")


@dataclass(frozen=True)
class Access:
    """One agent's access to one URL: the unit that is logged, and that the user approves."""

    url: Url
    agent: str
    tool: ToolName
    identity: Identity = "anonymous"
    redirected_from: Url | None = None

    @property
    def scope(self) -> str:
        """What a lasting grant covers: a hostname, or one exact origin for the user's identity."""
        return self.url.hostname if self.identity == "anonymous" else self.url.origin
