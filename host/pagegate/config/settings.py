"""The schema of config.toml, with defaults and bounds."""

import os
from functools import cached_property
from ipaddress import IPv4Network, IPv6Network, ip_network
from pathlib import Path
from typing import Annotated, Literal, get_args

import ada_url
from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field

from pagegate.core.errors import Failure
from pagegate.core.urls import normalize_user_url, parse_url
from pagegate.policy.hosts import parse_allowed_host, parse_denied_host, parse_local_host
from pagegate.policy.rules import Rules
from pagegate.system import paths
from pagegate.version import __version__

ToolName = Literal[
    "web_retrieve",
    "fetch_urls",
    "web_search",
    "http_get_web_page",
    "http_get_web_page_as_markdown",
    "fetch_webpage",
    "fetch_url",
]
TOOL_NAMES: tuple[ToolName, ...] = get_args(ToolName)
RenderingMode = Literal["auto", "default", "optional", "disabled"]

DEFAULT_TIMEOUT_SECONDS = 30
DEFAULT_APPROVAL_TIMEOUT_SECONDS = 45
CALL_TIMEOUT_SECONDS = 54  # Many MCP clients time out at 60.


def get_list_name(tool: ToolName) -> ToolName:
    """Return the tool whose host lists apply to `tool`."""
    return "web_retrieve" if tool == "fetch_urls" else tool


def _parse_web_url(text: str) -> str:
    try:
        return parse_url(normalize_user_url(text)).href
    except Failure as failure:
        raise ValueError(failure.message) from None


def _parse_proxy_url(text: str) -> str:
    text = text if "://" in text else f"http://{text}"
    if not (ada_url.check_url(text) and ada_url.URL(text).protocol in ("http:", "https:")):
        raise ValueError("expected the URL of an HTTP proxy, such as 'http://proxy.example:3128'")
    return ada_url.URL(text).href


def _expand_path(path: Path) -> Path:
    """Expand `~` and environment variables. A relative path starts at the config's directory."""
    try:
        return paths.get_config_file().parent / Path(os.path.expandvars(path)).expanduser()
    except RuntimeError:
        raise ValueError(f"{path.parts[0]} is not a user's home directory; use ~/ for your own") from None


def _require_file(path: Path) -> Path:
    if not path.is_file():
        raise ValueError(f"there is no file {path}")
    return path


def _convert_empty_to_none(value: object) -> object:
    return None if value == "" else value


EmptyAsNone = BeforeValidator(_convert_empty_to_none)
WebUrl = Annotated[str, AfterValidator(_parse_web_url)]
UserPath = Annotated[Path, AfterValidator(_expand_path)]
Seconds = Annotated[float, Field(gt=0, le=3600, strict=True)]
PositiveCount = Annotated[int, Field(gt=0, strict=True)]
RedirectCount = Annotated[int, Field(ge=0, le=50, strict=True)]
HeaderValue = Annotated[str, Field(pattern=r"^[!-~]([ -~]*[!-~])?$", max_length=1000)]
Network = Annotated[IPv4Network | IPv6Network, BeforeValidator(lambda text: ip_network(str(text).strip()))]
LogLevel = Annotated[Literal["debug", "info", "warning", "error"], BeforeValidator(lambda value: str(value).lower())]


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)


class PolicySettings(Section):
    allowed_hosts: tuple[Annotated[str, AfterValidator(parse_allowed_host)], ...] = ()
    denied_hosts: tuple[Annotated[str, AfterValidator(parse_denied_host)], ...] = ()
    allow_private_hosts: bool | None = None
    local_hosts: tuple[Annotated[str, AfterValidator(parse_local_host)], ...] = ()
    private_ranges: tuple[Network, ...] = ()


class Limits(Section):
    timeout: Seconds = DEFAULT_TIMEOUT_SECONDS
    approval_timeout: Annotated[float, Field(ge=0, le=600, strict=True)] = DEFAULT_APPROVAL_TIMEOUT_SECONDS
    max_urls: Annotated[PositiveCount, Field(le=100)] = 5
    max_chars_per_url: PositiveCount = 30_000
    max_chars_per_call: PositiveCount = 60_000
    max_content_length: PositiveCount = 20_000_000
    max_redirects: RedirectCount = 10
    user_agent: HeaderValue = f"Mozilla/5.0 (compatible; Pagegate/{__version__})"

    @property
    def call_timeout(self) -> float:
        """The timeout of one call. It grows by as much as `timeout` and `approval_timeout` exceed their defaults."""
        extra_read_seconds = max(0, self.timeout - DEFAULT_TIMEOUT_SECONDS)
        extra_approval_seconds = max(0, self.approval_timeout - DEFAULT_APPROVAL_TIMEOUT_SECONDS)
        return CALL_TIMEOUT_SECONDS + extra_read_seconds + extra_approval_seconds


class ToolSettings(PolicySettings, Limits):
    max_chars: PositiveCount | None = None  # An alias of max_chars_per_url.


class FetchWebpageSettings(ToolSettings):
    max_chars: Annotated[PositiveCount, Field(ge=500, le=50_000)] | None = None
    timeout: Annotated[Seconds, Field(le=120)] = DEFAULT_TIMEOUT_SECONDS


class ToolSettingsTable(Section):
    web_retrieve: ToolSettings | None = None
    fetch_urls: ToolSettings | None = None
    web_search: ToolSettings | None = None
    http_get_web_page: ToolSettings | None = None
    http_get_web_page_as_markdown: ToolSettings | None = None
    fetch_webpage: FetchWebpageSettings | None = None
    fetch_url: ToolSettings | None = None


class SearchSettings(Section):
    searxng_url: Annotated[WebUrl | None, EmptyAsNone] = None
    duckduckgo_url: WebUrl = "https://api.duckduckgo.com/"


class ModelSettings(Section):
    base_url: WebUrl
    name: str
    api_key_env: Annotated[str | None, EmptyAsNone] = None
    share_signed_in: bool = False
    max_steps: PositiveCount = 6
    max_tokens: PositiveCount = 1024
    max_context_chars: PositiveCount = 48_000
    timeout: Seconds = 40


# These override the global limits, and are overridden by the preset's [tool_settings] section.
PRESET_LIMITS: frozendict[ToolName, dict[str, int]] = frozendict(
    {
        "http_get_web_page": {"max_redirects": 3, "max_chars_per_url": 32_768},
        "http_get_web_page_as_markdown": {"max_redirects": 3, "max_chars_per_url": 32_768},
        "fetch_webpage": {"timeout": 20, "max_chars_per_url": 8_000},
        "fetch_url": {"timeout": 15},
    }
)


class Settings(Limits):
    enabled: bool = True
    port: Annotated[int, Field(ge=0, le=65535, strict=True)] = 8737
    tools: tuple[ToolName, ...] = ("web_retrieve", "fetch_urls", "web_search")
    target_agents: Literal["main", "subagent", "all"] = "main"
    js_rendering_mode: RenderingMode = "auto"
    chromium_path: Annotated[UserPath | None, EmptyAsNone] = None
    proxy: Annotated[Annotated[str, AfterValidator(_parse_proxy_url)] | None, EmptyAsNone] = None
    ca_file: Annotated[Annotated[UserPath, AfterValidator(_require_file)] | None, EmptyAsNone] = None
    save_dir: Annotated[UserPath | None, EmptyAsNone] = None
    log_level: LogLevel = "info"
    policy: PolicySettings = Field(default_factory=PolicySettings)
    tool_settings: ToolSettingsTable = Field(default_factory=ToolSettingsTable)
    search: SearchSettings = Field(default_factory=SearchSettings)
    model: ModelSettings | None = None

    def get_tool_settings(self, tool: ToolName) -> ToolSettings | None:
        section: ToolSettings | None = getattr(self.tool_settings, tool)
        return section

    @cached_property
    def rules(self) -> dict[ToolName, Rules]:
        return {tool: self._merge_rules(tool) for tool in TOOL_NAMES}

    @cached_property
    def limits(self) -> dict[ToolName, Limits]:
        return {tool: self._merge_limits(tool) for tool in TOOL_NAMES}

    def _merge_rules(self, tool: ToolName) -> Rules:
        tools_sharing_lists = (other for other in TOOL_NAMES if get_list_name(other) == get_list_name(tool))
        tool_sections = list(filter(None, map(self.get_tool_settings, tools_sharing_lists)))
        sections = [self.policy, *tool_sections]
        overrides = {section.allow_private_hosts for section in tool_sections} - {None}
        return Rules(
            allowed_hosts=frozenset(host for section in sections for host in section.allowed_hosts),
            denied_hosts=frozenset(host for section in sections for host in section.denied_hosts),
            local_hosts=frozenset(host for section in sections for host in section.local_hosts),
            private_ranges=tuple(network for section in sections for network in section.private_ranges),
            allow_private_hosts=all(overrides) if overrides else bool(self.policy.allow_private_hosts),
        )

    def _merge_limits(self, tool: ToolName) -> Limits:
        values = {key: getattr(self, key) for key in Limits.model_fields} | PRESET_LIMITS.get(tool, {})
        for section in filter(None, map(self.get_tool_settings, (get_list_name(tool), tool))):
            values |= {key: getattr(section, key) for key in section.model_fields_set & values.keys()}
            if section.max_chars:
                values["max_chars_per_url"] = section.max_chars
        return Limits.model_validate(values)
