"""The sub-agent's only tool. It reads only the initial pages and the URLs that are linked from pages already read."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass

from pydantic import AliasChoices, BaseModel, Field, Json, ValidationError

from pagegate.core.document import Link
from pagegate.core.errors import Failure
from pagegate.core.urls import normalize_user_url, parse_url
from pagegate.llm.chat import JsonObject, ToolCall
from pagegate.llm.transcript import ToolExchange

MAX_URLS_PER_STEP = 3
MAX_FIND_LENGTH = 200

FETCH_TOOL_SCHEMA: JsonObject = {
    "type": "function",
    "function": {
        "name": "fetch_urls",
        "description": "Read more of a page, or read a URL linked from one.",
        "parameters": {
            "type": "object",
            "properties": {
                "urls": {"type": "array", "items": {"type": "string"}, "description": "Exact URLs from pages."},
                "offset": {"type": "integer", "description": "Start offset, in characters."},
                "find": {"type": "string", "description": "Return text around this exact phrase."},
            },
            "required": ["urls"],
        },
    },
}


@dataclass(frozen=True)
class SourcePage:
    url: str
    final_url: str
    text: str  # The model's input: already truncated, and wrapped in untrusted-content tags.
    load_links: Callable[[], Sequence[Link]]  # Lazy, because deserializing is slow and most models follow no link.


type FetchPage = Callable[[str, int, str | None], Awaitable[SourcePage]]  # (url, offset, find). Raises `Failure`.
type ReportProgress = Callable[[str], Awaitable[None]]


class _Arguments(BaseModel, coerce_numbers_to_str=True):
    urls: Json[list[str]] | list[str] | str = Field(
        validation_alias=AliasChoices("urls", "url"), union_mode="left_to_right"
    )
    offset: int | None = Field(None, ge=0)
    find: str | None = Field(None, max_length=MAX_FIND_LENGTH)


class FetchTool:
    def __init__(self, pages: Sequence[SourcePage], fetch_page: FetchPage, report_progress: ReportProgress) -> None:
        self._fetch_page = fetch_page
        self._report_progress = report_progress
        self._pages = list(pages)
        self._scanned_page_urls: set[str] = set()  # Pages whose links are already in `_allowed_urls`.
        self._allowed_urls: set[str] = set()  # Holds each URL both with and without its fragment.
        self._previous_requests: set[tuple[str, int, str | None]] = set()

    @property
    def source_urls(self) -> list[str]:
        return list(dict.fromkeys(page.final_url for page in self._pages))

    async def run_calls(self, tool_calls: list[ToolCall], deadline: float) -> list[ToolExchange]:
        """Run the calls of one step until `deadline` (event loop time). Errors become results for the model."""
        exchanges = []
        remaining_url_count = MAX_URLS_PER_STEP
        for tool_call in tool_calls[:MAX_URLS_PER_STEP]:
            try:
                arguments = _parse_arguments(tool_call)
            except Failure as failure:
                exchanges.append(ToolExchange({}, [failure.message]))
                continue
            requested_urls = [arguments.urls] if isinstance(arguments.urls, str) else arguments.urls
            urls = requested_urls[:remaining_url_count]
            remaining_url_count -= len(urls)
            await asyncio.to_thread(self._update_allowed_urls)
            async with asyncio.TaskGroup() as group:
                tasks = [group.create_task(self._read_url(url, arguments, deadline)) for url in urls]
            results = [task.result() for task in tasks]
            if len(urls) < len(requested_urls) or not requested_urls:
                results.append(f"Pass 1 to {MAX_URLS_PER_STEP} URLs per step.")
            exchanges.append(ToolExchange({**arguments.model_dump(exclude_none=True), "urls": urls}, results))
        return exchanges

    async def _read_url(self, requested_url: str, arguments: _Arguments, deadline: float) -> str:
        try:
            url = self._match_allowed_url(requested_url)
            request = (url, arguments.offset or 0, arguments.find or None)
            if request in self._previous_requests:
                return "Duplicate call. Change urls, offset or find, or give your answer."
            self._previous_requests.add(request)
            await self._report_progress(f"The model is reading {parse_url(url).host}")
            async with asyncio.timeout_at(deadline):
                page = await self._fetch_page(*request)
        except Failure as failure:
            return f"{requested_url[:200]} was not read ({failure.code}): {failure.message}"
        except TimeoutError:
            return f"{requested_url[:200]} was not read (timeout)."
        self._pages.append(page)
        return page.text

    def _update_allowed_urls(self) -> None:
        for page in self._pages:
            link_urls = [] if page.url in self._scanned_page_urls else [link.url for link in page.load_links()]
            self._scanned_page_urls.add(page.url)
            for raw_url in (page.url, page.final_url, *link_urls):
                with suppress(Failure):
                    url = parse_url(raw_url)
                    self._allowed_urls |= {str(url), url.href}

    def _match_allowed_url(self, requested_url: str) -> str:
        """Return the URL as a page or the agent wrote it, so that the model cannot add data, even in a fragment."""
        url = parse_url(normalize_user_url(requested_url))
        for candidate in (str(url), url.href):
            if candidate in self._allowed_urls:
                return candidate
        raise Failure("invalid_url", "urls must be the given pages or links that appear in them, unchanged.")


def _parse_arguments(tool_call: ToolCall) -> _Arguments:
    if tool_call.name != "fetch_urls":
        raise Failure("invalid_arguments", "The only tool is fetch_urls.")
    try:
        if isinstance(tool_call.arguments, str):
            return _Arguments.model_validate_json(tool_call.arguments)
        return _Arguments.model_validate(tool_call.arguments)
    except ValidationError as error:
        details = error.errors()[0]
        field = details["loc"][0] if details["loc"] else "arguments"
        raise Failure("invalid_arguments", f'Invalid {field}: {details["msg"]}. Send {{"urls": ["..."]}}.') from None
