"""`fetch_urls`: return the text of pages from an offset, or around the matches of a phrase."""

from collections.abc import Hashable
from dataclasses import replace

from pydantic import Field

from pagegate.core.document import OutputFormat
from pagegate.core.urls import Url
from pagegate.pipeline.pagination import find_matches
from pagegate.pipeline.reader import recheck_page
from pagegate.tools.arguments import Arguments, Offset, PositiveInt, UrlList
from pagegate.tools.context import CallContext, ToolResult
from pagegate.tools.formatting import format_page
from pagegate.tools.pages import (
    FormattedPage,
    PageResult,
    allocate_budgets,
    build_pages_result,
    filter_successes,
    format_window,
    gather_pages,
    read_and_snapshot,
)

DESCRIPTION = "Read pages from a character offset, or find a phrase in them. Uses your last snapshot of each page."
NO_SNAPSHOT_NOTE = "This connection had no snapshot of the page, so it was read again; offsets may have moved."


class FetchArguments(Arguments):
    urls: UrlList
    offset: Offset = 0
    max_chars: PositiveInt | None = None
    find: str | None = Field(None, max_length=500, description="Literal text; returns each match with context")
    render_js: bool | None = None
    signed_in: bool = False
    full_page: bool | None = None  # None selects the most recent snapshot, in either form.


async def fetch_urls(call: CallContext, arguments: FetchArguments) -> ToolResult:
    outcomes = await gather_pages(call, arguments.urls, lambda url: load_snapshot(call, call.caller, url, arguments))
    results = filter_successes(outcomes)
    # Each match has an offset marker, so the output of `find` can be longer than a short page.
    lengths = [
        call.limits.max_chars_per_url if arguments.find else max(0, len(result.markdown) - arguments.offset)
        for result in results
    ]
    budgets = allocate_budgets(call, lengths, arguments.max_chars)
    formatted_pages = [
        await format_window_or_matches(call, result, arguments, budget)
        for result, budget in zip(results, budgets, strict=True)
    ]
    return build_pages_result(outcomes, formatted_pages)


async def load_snapshot(
    call: CallContext, snapshot_owner: Hashable, url: Url, arguments: FetchArguments, public_only: bool = False
) -> PageResult:
    """Return the snapshot of `url` that `snapshot_owner` holds, or read `url` if none matches `arguments`."""
    output_format: OutputFormat | None = (
        None if arguments.full_page is None else "full" if arguments.full_page else "main"
    )
    snapshot = call.services.snapshots.find(snapshot_owner, url, arguments.signed_in, output_format)
    if snapshot and arguments.render_js in (None, snapshot.is_rendered, snapshot.request.render_js):
        authorizer = call.create_authorizer(arguments.signed_in, public_only)
        recheck_page(snapshot, authorizer)
        authorizer.record(url, "allow", "snapshot")
        return PageResult(url, snapshot, is_cached=True)
    result = await read_and_snapshot(
        call,
        snapshot_owner,
        url,
        output_format or "main",
        arguments.render_js,
        arguments.signed_in,
        public_only=public_only,
    )
    return replace(result, notes=(NO_SNAPSHOT_NOTE,))


async def format_window_or_matches(
    call: CallContext, result: PageResult, arguments: FetchArguments, budget: int
) -> FormattedPage:
    start = min(arguments.offset, len(result.markdown))
    if arguments.find and arguments.find.strip():
        return await _format_matches(call, result, arguments.find, start, budget)
    is_past_end = arguments.offset > 0 and start == len(result.markdown)
    return format_window(call, result, start, budget, [f"The page ends at offset {start}."] if is_past_end else [])


async def _format_matches(call: CallContext, result: PageResult, phrase: str, start: int, budget: int) -> FormattedPage:
    matches = await call.services.workers.run(find_matches, result.markdown, phrase, start, budget)
    if matches.offsets:
        data = result.build_data(matches.content, matches.offsets[0], matches.next_offset)
        summary = f"Matches shown: {len(matches.offsets)}, in {data['total_chars']} characters."
    else:
        scope = f"from offset {start}" if start else "in the page"
        data = result.build_data(matches.content, start, matches.next_offset, [f"find has no match {scope}."])
        summary = ""
    data["matches"] = matches.offsets
    if matches.next_offset is not None:
        summary += f" For more, call {result.format_next_call(find=phrase, offset=matches.next_offset)}."
    return FormattedPage(data, format_page(data, summary))
