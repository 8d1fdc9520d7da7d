"""`web_retrieve`: return the first window of each page, or the passages that match a prompt."""

from pydantic import Field

from pagegate.core.document import OutputFormat
from pagegate.core.urls import Url
from pagegate.tools.arguments import Arguments, PositiveInt, UrlList
from pagegate.tools.context import CallContext, ToolResult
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
from pagegate.tools.prompt import answer_prompt, ensure_search_index

DESCRIPTION = (
    "Read web pages or PDFs as verbatim Markdown. Long pages are truncated: pass prompt to get the matching passages, "
    "or call fetch_urls with an offset. The user is asked to approve each new hostname."
)
FRAGMENT_NOTE = "Content starts at the URL's #fragment; the page starts at offset 0."


class RetrieveArguments(Arguments):
    urls: UrlList
    prompt: str | None = Field(None, max_length=8000, description="Question to search the pages for")
    render_js: bool | None = Field(None, description="Run JavaScript in a browser")
    signed_in: bool = Field(False, description="Read as the user; only after sign_in_required")
    full_page: bool = Field(False, description="Include navigation and boilerplate")
    max_chars: PositiveInt | None = Field(None, description="Per page")
    use_cache: bool = True


async def web_retrieve(call: CallContext, arguments: RetrieveArguments) -> ToolResult:
    prompt = (arguments.prompt or "").strip()

    async def read_page(url: Url) -> PageResult:
        output_format: OutputFormat = "full" if arguments.full_page else "main"
        result = await read_and_snapshot(
            call, call.caller, url, output_format, arguments.render_js, arguments.signed_in, arguments.use_cache
        )
        if prompt:  # Index each page as it arrives, because a slower page may run until the call's deadline.
            await ensure_search_index(call, result.page)
        return result

    outcomes = await gather_pages(call, arguments.urls, read_page)
    results = filter_successes(outcomes)
    if results and prompt:
        return await answer_prompt(call, prompt, outcomes, arguments.max_chars)
    budgets = allocate_budgets(call, [len(result.markdown) for result in results], arguments.max_chars)
    windows = [_format_first_window(call, result, budget) for result, budget in zip(results, budgets, strict=True)]
    return build_pages_result(outcomes, windows)


def _format_first_window(call: CallContext, result: PageResult, budget: int) -> FormattedPage:
    fragment = result.url.fragment or result.page.final_url.fragment
    start = result.page.find_section_offset(fragment) if fragment and len(result.markdown) > budget else None
    if not start:
        return format_window(call, result, 0, budget)
    return format_window(call, result, start, budget, [FRAGMENT_NOTE])
