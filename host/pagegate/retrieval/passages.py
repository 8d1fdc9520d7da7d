"""Select the passages of each page that best match a prompt, within a character budget."""

from collections.abc import Sequence
from dataclasses import dataclass

from pagegate.core.budget import allocate_budget
from pagegate.retrieval.chunks import Span
from pagegate.retrieval.excerpt import Excerpt
from pagegate.retrieval.index import PageIndex
from pagegate.retrieval.matching import Coverage
from pagegate.retrieval.ranking import rank_chunks

SHORT_CHUNK_LENGTH = 20  # Used to estimate the most chunks that a budget can hold.
MAX_MISSING_WORDS = 6

MATCH_NOTE = "These passages match prompt keywords, and may not answer it. Call fetch_urls with an offset for more."
NO_MATCH_NOTE = "No keyword of the prompt occurs on this page."
WEAK_MATCH_NOTE = "These passages match only a similar spelling or a low-weight word."
PAGE_START_NOTE = "Showing its start. Try other keywords, in the page's language."
NO_BUDGET_NOTE = "max_chars_per_call left nothing for this page. Request it alone."


@dataclass(frozen=True)
class Passages:
    content: str
    spans: list[Span]  # The page offsets of each heading and passage in `content`.
    notes: list[str]


def select_passages(
    prompt: str, pages: Sequence[tuple[str, PageIndex]], page_budget: int, call_budget: int
) -> list[Passages]:
    """Return one result for each page: at most `page_budget` characters each, and `call_budget` in total."""
    max_chunks = min(page_budget, call_budget) // SHORT_CHUNK_LENGTH + 10
    ranking = rank_chunks(prompt, [index for _, index in pages], max_chunks)
    ranked_pages = {page for page, _ in ranking.chunks}
    lengths = [len(markdown) for markdown, _ in pages]
    allocations = allocate_budget(lengths, call_budget)
    whole_pages = {page for page, length in enumerate(lengths) if length <= min(page_budget, allocations[page])}
    remaining_budget = max(0, call_budget - sum(lengths[page] for page in whole_pages))
    excerpts = {
        page: Excerpt(markdown, index.chunks, min(page_budget, remaining_budget))
        for page, (markdown, index) in enumerate(pages)
        if page not in whole_pages
    }
    _fill_excerpts(excerpts, [(page, chunk) for page, chunk in ranking.chunks if page in excerpts], remaining_budget)

    results = []
    for page, ((markdown, _), coverage) in enumerate(zip(pages, ranking.coverage, strict=True)):
        if page in whole_pages:
            results.append(Passages(markdown, [(0, len(markdown))], [] if coverage.has_keyword else [NO_MATCH_NOTE]))
            continue
        content, spans = excerpts[page].format_content()
        notes = [*_get_coverage_notes(coverage, page in ranked_pages), *excerpts[page].get_notes()]
        results.append(Passages(content, spans, notes if content or not markdown.strip() else [NO_BUDGET_NOTE]))
    return results


def _get_coverage_notes(coverage: Coverage, has_ranked_chunks: bool) -> list[str]:
    if not has_ranked_chunks:
        return [f"{NO_MATCH_NOTE} {PAGE_START_NOTE}"]
    if not coverage.has_keyword:
        return [f"{NO_MATCH_NOTE} {WEAK_MATCH_NOTE}"]
    missing_words = ", ".join(coverage.missing_words[:MAX_MISSING_WORDS])
    return [MATCH_NOTE, f"Keywords not on the page: {missing_words}."] if missing_words else [MATCH_NOTE]


def _fill_excerpts(excerpts: dict[int, Excerpt], ranked_chunks: list[tuple[int, int]], remaining_budget: int) -> None:
    """Add each page's best chunk, then all chunks in rank order. Pages that are still empty split the remainder."""
    best_chunks: dict[int, int] = {}
    for page, chunk in ranked_chunks:
        best_chunks.setdefault(page, chunk)
    for page, chunk in [*best_chunks.items(), *ranked_chunks]:
        remaining_budget -= excerpts[page].add_chunk(chunk, remaining_budget)
    empty_pages = [page for page, excerpt in excerpts.items() if not excerpt.length]
    for filled_count, page in enumerate(empty_pages):
        excerpt, max_length = excerpts[page], remaining_budget // (len(empty_pages) - filled_count)
        added_length = 0 if page in best_chunks else excerpt.add_leading_chunks(max_length)
        remaining_budget -= added_length or excerpt.add_truncated_chunk(best_chunks.get(page, 0), max_length)
