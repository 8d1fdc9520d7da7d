"""`web_retrieve` with a prompt: the best passages of each page, plus an answer if a model is configured."""

import asyncio
from collections.abc import Sequence

import httpx2

from pagegate.config.settings import ModelSettings
from pagegate.core.document import Link
from pagegate.core.errors import Failure
from pagegate.core.urls import parse_url
from pagegate.fetch.pool import create_tls_context
from pagegate.llm.fetch_tool import SourcePage
from pagegate.llm.subagent import Answer, run_subagent
from pagegate.pipeline.jobs import SearchIndex, build_search_index
from pagegate.pipeline.models import LoadedPage
from pagegate.policy.addresses import describe_special_host
from pagegate.retrieval.links import select_links
from pagegate.retrieval.passages import Passages, select_passages
from pagegate.tools.context import CallContext, ToolResult
from pagegate.tools.fetch_urls import FetchArguments, format_window_or_matches, load_snapshot
from pagegate.tools.formatting import format_page, format_single_line, wrap_untrusted
from pagegate.tools.pages import (
    FormattedPage,
    PageResult,
    ReadOutcome,
    build_pages_result,
    filter_successes,
    get_page_budget,
)

DEFAULT_PASSAGE_BUDGET = 8000
MAX_LINK_TEXT_LENGTH = 120
SIGNED_IN_NOT_SHARED_NOTE = "No answer: model.share_signed_in is false, so the model was not called."


async def answer_prompt(
    call: CallContext, prompt: str, outcomes: Sequence[ReadOutcome], max_chars: int | None
) -> ToolResult:
    results = filter_successes(outcomes)
    page_budget = get_page_budget(call, max_chars or DEFAULT_PASSAGE_BUDGET)
    indexed_results = [(result, await ensure_search_index(call, result.page)) for result in results]
    # A long prompt can take a second. Use a thread: the workers may be busy, and the deadline too near to queue.
    selections = await asyncio.to_thread(
        _search_pages, prompt, indexed_results, page_budget, call.limits.max_chars_per_call
    )

    def format_pages(*notes: str) -> list[FormattedPage]:
        return [
            _format_passages(result, passages, links, notes)
            for result, (passages, links) in zip(results, selections, strict=True)
        ]

    model = call.settings.model
    if model is None:
        return build_pages_result(outcomes, format_pages())
    if results[0].page.request.signed_in and not model.share_signed_in:
        return build_pages_result(outcomes, format_pages(SIGNED_IN_NOT_SHARED_NOTE))
    formatted_pages = format_pages()
    try:
        answer = await _request_answer(call, model, prompt, results, formatted_pages)
    except Failure as failure:
        return build_pages_result(outcomes, format_pages(f"No answer ({failure.code}). {failure.message}"))
    untrusted_text = wrap_untrusted(answer.text, "\n".join(answer.source_urls))
    preamble = f"## Answer\nModel-generated from the pages.\n{untrusted_text}"
    return build_pages_result(outcomes, formatted_pages, preamble, answer=answer.text, sources=answer.source_urls)


async def ensure_search_index(call: CallContext, page: LoadedPage) -> SearchIndex:
    """Return the search index of `page`. On first use, build it in a worker and store it on `page`."""
    if page.search_index is None:
        markdown, references = page.document.markdown, page.converted.packed_references
        try:
            async with asyncio.timeout(call.get_remaining_seconds()):
                page.search_index = await call.services.workers.run(build_search_index, markdown, references)
        except TimeoutError:
            raise Failure("timeout", "The call timed out while indexing the page.", "Call again.") from None
    return page.search_index


def _search_pages(
    prompt: str, indexed_results: list[tuple[PageResult, SearchIndex]], page_budget: int, call_budget: int
) -> list[tuple[Passages, list[Link]]]:
    pages = [(result.markdown, search_index.index) for result, search_index in indexed_results]
    links = (
        select_links(prompt, search_index.unpack_links(), result.page.final_url.href)
        for result, search_index in indexed_results
    )
    return list(zip(select_passages(prompt, pages, page_budget, call_budget), links, strict=True))


def _format_passages(result: PageResult, passages: Passages, links: list[Link], notes: Sequence[str]) -> FormattedPage:
    total_length = len(result.markdown)
    start, end = (passages.spans[0][0], passages.spans[-1][1]) if passages.spans else (0, 0)
    data = result.build_data(passages.content, start, end if end < total_length else None, [*passages.notes, *notes])
    data["truncated"] = passages.content != result.markdown
    data["links"] = [{"text": format_single_line(link.text, MAX_LINK_TEXT_LENGTH), "url": link.url} for link in links]
    link_list = "\n".join(f"- {link['text']}: {link['url']}" for link in data["links"])
    summary = f"Showing passages from {total_length} characters." if data["truncated"] else ""
    appendix = f"Links that match the prompt:\n{link_list}" if links else ""
    return FormattedPage(data, format_page(data, summary, appendix))


async def _request_answer(
    call: CallContext,
    model: ModelSettings,
    prompt: str,
    results: list[PageResult],
    formatted_pages: list[FormattedPage],
) -> Answer:
    has_seen_public_page = False  # A public page can inject instructions, so private hosts are then refused.
    snapshot_owner = object()  # Separate snapshots, so that the sub-agent never invalidates the caller's offsets.
    results_by_url = {url: result for result in results for url in (result.url.href, result.page.final_url.href)}

    async def create_source_page(result: PageResult, text: str) -> SourcePage:
        nonlocal has_seen_public_page
        has_seen_public_page |= not result.page.routes[-1].is_private
        search_index = await ensure_search_index(call, result.page)
        return SourcePage(str(result.url), result.page.final_url.href, text, search_index.unpack_links)

    async def fetch_page(raw_url: str, offset: int, find: str | None) -> SourcePage:
        url = parse_url(raw_url)
        arguments = FetchArguments.parse_values({"urls": raw_url, "offset": offset, "find": find})
        result = results_by_url.get(url.href) or await load_snapshot(
            call, snapshot_owner, url, arguments, public_only=has_seen_public_page
        )
        budget = get_page_budget(call, DEFAULT_PASSAGE_BUDGET)
        formatted_page = await format_window_or_matches(call, result, arguments, budget)
        return await create_source_page(result, formatted_page.text)

    pages = [await create_source_page(result, page.text) for result, page in zip(results, formatted_pages, strict=True)]
    server_url = parse_url(model.base_url)
    access = call.create_read_context(results[0].page.request.signed_in).describe_access(server_url)
    call.services.consent.activity.record(access, "allow", "the config's model")
    proxy = None if describe_special_host(server_url.hostname) else call.settings.proxy
    tls_context = create_tls_context(call.settings.ca_file)
    try:
        async with httpx2.AsyncClient(verify=tls_context, proxy=proxy, trust_env=False) as http:
            timeout = call.get_remaining_seconds()
            return await run_subagent(prompt, pages, model, http, fetch_page, call.report_progress, timeout)
    finally:
        call.services.snapshots.remove_owner(snapshot_owner)
