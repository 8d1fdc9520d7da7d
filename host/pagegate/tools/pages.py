"""Shared by the tools that return pages: read several URLs concurrently, and format a window of each page."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from pagegate.core.budget import allocate_budget
from pagegate.core.document import OutputFormat
from pagegate.core.errors import Failure
from pagegate.core.redaction import redact
from pagegate.core.results import FailedPage, Page, serialize_failure
from pagegate.core.urls import Url, normalize_user_url, parse_url
from pagegate.pipeline.models import LoadedPage, Request
from pagegate.pipeline.pagination import build_outline, find_window_end
from pagegate.tools.context import CallContext, ToolResult
from pagegate.tools.formatting import format_failure, format_page, format_single_line, format_tool_call

log = logging.getLogger(__name__)

MAX_HEADLINE_LENGTH = 1000
SUPPORTED_ARGUMENTS = frozenset(["render_js", "signed_in", "full_page"])  # Notes and suggestions may name these.


@dataclass(frozen=True)
class PageResult:
    """A successful read of `url`."""

    url: Url
    page: LoadedPage
    is_cached: bool
    notes: tuple[str, ...] = ()

    @property
    def markdown(self) -> str:
        return self.page.document.markdown

    def build_data(self, content: str, offset: int, next_offset: int | None, notes: Sequence[str] = ()) -> Page:
        page = self.page
        data: Page = {
            "url": str(self.url),
            "final_url": page.final_url.href,
            "status": page.status,
            "content_type": get_content_type(page),
            "title": format_single_line(page.document.title),
            "content": content,
            "offset": offset,
            "total_chars": len(self.markdown),
            "truncated": next_offset is not None,
            "next_offset": next_offset,
            "via": page.via,
            "signed_in": page.request.signed_in,
            "cached": self.is_cached,
            "notes": [*page.notes, *self.notes, *notes],
        }
        if page.document.headline:
            data["headline"] = page.document.headline[:MAX_HEADLINE_LENGTH]
        return data

    def format_next_call(self, **arguments: object) -> str:
        """Format a `fetch_urls` call that selects this page's snapshot."""
        request = self.page.request
        snapshot_arguments = {"signed_in": request.signed_in or None, "full_page": request.output_format == "full"}
        return format_tool_call("fetch_urls", urls=[str(self.url)], **arguments, **snapshot_arguments)


type ReadOutcome = PageResult | FailedPage


class FormattedPage(NamedTuple):
    data: Page | FailedPage
    text: str


def create_internal_failure() -> Failure:
    """Log the exception that is being handled, and return a failure that reveals none of its details."""
    log.exception("Unexpected error in a tool call")
    return Failure("unsupported_type", "Pagegate had an internal error; its log has the details.", "Tell the user.")


def get_content_type(page: LoadedPage) -> str:
    return format_single_line(page.headers.get("content-type", ""), 200)


async def read_and_snapshot(
    call: CallContext,
    snapshot_owner: Hashable,
    url: Url,
    output_format: OutputFormat,
    render_js: bool | None,
    signed_in: bool,
    use_cache: bool = True,
    public_only: bool = False,
) -> PageResult:
    """Read `url`, and store the page as the snapshot that `fetch_urls` returns to `snapshot_owner`."""
    request = Request(url, output_format, render_js, signed_in, supported_arguments=SUPPORTED_ARGUMENTS)
    authorizer = call.create_authorizer(signed_in, public_only)
    page, is_cached = await call.services.reader.read(request, authorizer, use_cache)
    call.services.snapshots.add(snapshot_owner, url, page)
    return PageResult(url, page, is_cached)


async def gather_pages(
    call: CallContext, urls: list[str], read_page: Callable[[Url], Awaitable[PageResult]]
) -> list[ReadOutcome]:
    """Read `urls` concurrently, and return their outcomes in order. One failure does not affect the other reads."""
    if len(urls) > call.limits.max_urls:
        raise Failure("invalid_arguments", f"urls: at most {call.limits.max_urls} per call, got {len(urls)}.")

    async def try_read_page(raw_url: str) -> ReadOutcome:
        try:
            return await read_page(parse_url(normalize_user_url(raw_url)))
        except Failure as failure:
            error = serialize_failure(failure)
        except Exception:
            error = serialize_failure(create_internal_failure())
        return {"url": redact(format_single_line(raw_url, 2000)), **error}

    return [await try_read_page(urls[0])] if len(urls) == 1 else await asyncio.gather(*map(try_read_page, urls))


def filter_successes(outcomes: Sequence[ReadOutcome]) -> list[PageResult]:
    return [outcome for outcome in outcomes if isinstance(outcome, PageResult)]


def get_page_budget(call: CallContext, max_chars: int | None) -> int:
    return min(max_chars or call.limits.max_chars_per_url, call.limits.max_chars_per_url)


def allocate_budgets(call: CallContext, lengths: Sequence[int], max_chars: int | None) -> list[int]:
    page_budget = get_page_budget(call, max_chars)
    return allocate_budget([min(length, page_budget) for length in lengths], call.limits.max_chars_per_call)


def format_window(
    call: CallContext, result: PageResult, start: int, budget: int, notes: Sequence[str] = ()
) -> FormattedPage:
    markdown, total_length = result.markdown, len(result.markdown)
    end = find_window_end(markdown, result.page.converted.break_offsets, start, budget)
    data = result.build_data(markdown[start:end], start, end if end < total_length else None, notes)
    if start == 0 and end == total_length:
        return FormattedPage(data, format_page(data))
    extent = f"characters {start} to {end} of {total_length}" if start else f"first {end} of {total_length} characters"
    if end == total_length:
        return FormattedPage(data, format_page(data, f"Showing {extent}, to the end."))
    calls_by_tool = {"fetch_urls": result.format_next_call(offset=end), "web_retrieve": "web_retrieve with a prompt"}
    next_calls = ", or ".join(text for tool, text in calls_by_tool.items() if tool in call.available_tools)
    summary = f"Showing {extent}. For more, call {next_calls}."
    return FormattedPage(data, format_page(data, summary, _format_remaining_headings(result, end)))


def build_pages_result(
    outcomes: Sequence[ReadOutcome], formatted_pages: Sequence[FormattedPage], preamble: str = "", **extra_fields: Any
) -> ToolResult:
    """`formatted_pages` has one item for each successful outcome, in the same order."""
    successes = iter(formatted_pages)
    pages = [
        next(successes)
        if isinstance(outcome, PageResult)
        else FormattedPage(outcome, f"## {outcome['url']}\n{format_failure(outcome)}")
        for outcome in outcomes
    ]
    text = "\n\n".join(filter(None, [preamble, *(page.text for page in pages)]))
    return ToolResult({"pages": [page.data for page in pages], **extra_fields}, text, is_error=not formatted_pages)


def _format_remaining_headings(result: PageResult, start: int) -> str:
    headings, omitted_count = build_outline(result.markdown, result.page.converted.heading_offsets, start)
    if not headings:
        return ""
    lines = ["Remaining headings, by offset:", *(f"{offset}: {title}" for offset, title in headings)]
    if omitted_count:
        lines.append(f"and {omitted_count} more")
    return "\n".join(lines).strip()
