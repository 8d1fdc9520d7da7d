"""Rank the chunks of several pages for a prompt with BM25. All the pages form one corpus."""

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from functools import partial
from heapq import nlargest
from math import log
from typing import NamedTuple

from pagegate.retrieval.chunks import ChunkKind, Chunks
from pagegate.retrieval.index import PageIndex
from pagegate.retrieval.matching import Coverage, TermMatch, TermMatcher
from pagegate.retrieval.query import split_prompt

BM25_K1 = 0.9  # Term frequency saturation.
BM25_B = 0.6  # Length normalization.
GROUP_WEIGHT = 0.8  # For a match in the chunk's paragraph.
ANCESTOR_WEIGHT = 0.7  # For a match in its headings, label or table header.
NEIGHBOR_WEIGHT = 0.2
PROPAGATION_LENGTH = 600  # A label, lead-in or table header passes its score to this many following characters.
PROPAGATION_DECAY = 0.3  # The fraction of the score that is lost over PROPAGATION_LENGTH.
MAX_DESCENDANTS = 3000  # If more chunks would inherit a match, only the first child of each parent does.
POSITION_BOOST = 0.25  # At offset 0, because pages start with their abstract.
POSITION_BOOST_HALF_OFFSET = 3000  # The offset at which the boost is halved.

type Scores = dict[int, float]  # Keyed by chunk index, or by group index.

_NO_MATCH = TermMatch((), 0, ())


class Ranking(NamedTuple):
    chunks: list[tuple[int, int]]  # Pairs of page index and chunk, best first. A page without a match has none.
    coverage: list[Coverage]  # One for each page.


def rank_chunks(prompt: str, indexes: Sequence[PageIndex], max_chunks: int) -> Ranking:
    """Rank up to `max_chunks` of each page for each query in `prompt`, and interleave the rankings by query weight."""
    scorer = _ChunkScorer(indexes)
    queries = split_prompt(prompt)
    weighted_ranks: dict[tuple[int, int], float] = {}
    for query in queries:
        candidates = [
            (-scores[chunk], page, chunk)
            for page, scores in enumerate(scorer.score_query(query.text))
            for chunk in nlargest(max_chunks, scores, key=scores.__getitem__)
        ]
        for rank, (_, page, chunk) in enumerate(sorted(candidates), 1):
            weighted_rank = rank / query.weight
            weighted_ranks[page, chunk] = min(weighted_rank, weighted_ranks.get((page, chunk), weighted_rank))
    questions = "\n".join(query.text for query in queries if query.weight == 1)
    coverage = [matcher.get_coverage(questions) for matcher in scorer.matchers]
    return Ranking(sorted(weighted_ranks, key=weighted_ranks.__getitem__), coverage)


class _ChunkScorer:
    def __init__(self, indexes: Sequence[PageIndex]) -> None:
        self._indexes = indexes
        self.matchers = [TermMatcher(index) for index in indexes]
        self._chunk_bm25 = _Bm25([index.chunk_bounds for index in indexes])
        self._group_bm25 = _Bm25([index.group_bounds for index in indexes])

    def score_query(self, query: str) -> list[Scores]:
        """Return, for each page, the scores of the chunks that match `query` or are near a match."""
        matches_by_key: defaultdict[tuple[str, ...], list[TermMatch]]
        matches_by_key = defaultdict(lambda: [_NO_MATCH] * len(self._indexes))
        for page, matcher in enumerate(self.matchers):
            for match in matcher.find_matches(query):
                matches_by_key[match.key][page] = match
        chunk_totals: list[Scores] = [defaultdict(float) for _ in self._indexes]
        group_totals: list[Scores] = [defaultdict(float) for _ in self._indexes]
        for matches in matches_by_key.values():
            _add_weighted_scores(chunk_totals, self._score_chunks(matches), matches)
            _add_weighted_scores(group_totals, self._group_bm25.score_matches(matches), matches)
        return list(map(_combine_scores, self._indexes, chunk_totals, group_totals, strict=True))

    def _score_chunks(self, matches: list[TermMatch]) -> list[Scores]:
        """Score the chunks that contain one term, and their descendants. `matches` has one item for each page."""
        page_scores = self._chunk_bm25.score_matches(matches)
        pages = [
            (scores, _collect_descendants(index.chunks, scores))
            for index, scores in zip(self._indexes, page_scores, strict=True)
        ]
        # The IDF counts descendants, so a term in a short section's heading scores high, and one in the title does not.
        document_frequency = sum(len(descendants | scores.keys()) for scores, descendants in pages)
        inherited_score = ANCESTOR_WEIGHT * self._chunk_bm25.compute_idf(document_frequency)
        for scores, descendants in pages:
            for chunk in descendants:
                scores[chunk] = scores.get(chunk, 0) + inherited_score
        return page_scores


class _Bm25:
    """BM25 whose documents are ranges of positions. Consecutive items of each page's bounds delimit one document."""

    def __init__(self, page_bounds: Sequence[Sequence[int]]) -> None:
        self._page_bounds = page_bounds
        self._document_count = sum(len(bounds) - 1 for bounds in page_bounds)
        total_length = sum(bounds[-1] for bounds in page_bounds)
        self._mean_length = total_length / self._document_count if self._document_count else 1

    def compute_idf(self, document_frequency: float) -> float:
        return log((self._document_count + 1) / (min(document_frequency, self._document_count) + 0.5))

    def score_matches(self, matches: list[TermMatch]) -> list[Scores]:
        # Term frequencies, keyed by the index of each document's end in its page's bounds.
        page_counts = [
            Counter(map(partial(bisect_right, bounds), match.positions))
            for bounds, match in zip(self._page_bounds, matches, strict=True)
        ]
        idf = self.compute_idf(
            sum(len(counts) / match.sample_rate for counts, match in zip(page_counts, matches, strict=True) if counts)
        )
        intercept, slope = BM25_K1 * (1 - BM25_B), BM25_K1 * BM25_B / self._mean_length
        return [
            {
                end - 1: idf * count / (count + intercept + slope * (bounds[end] - bounds[end - 1]))
                for end, count in counts.items()
            }
            for bounds, counts in zip(self._page_bounds, page_counts, strict=True)
        ]


def _add_weighted_scores(page_totals: list[Scores], page_scores: list[Scores], matches: list[TermMatch]) -> None:
    for totals, scores, match in zip(page_totals, page_scores, matches, strict=True):
        weight = match.weight
        for index, score in scores.items():
            totals[index] += weight * score


def _collect_descendants(chunks: Chunks, parents: Collection[int]) -> set[int]:
    subtree_ends = chunks.subtree_ends
    subtrees = [chunks.get_descendants(parent) for parent in parents if subtree_ends[parent] > parent + 1]
    max_per_subtree = 1 if sum(map(len, subtrees)) > MAX_DESCENDANTS else MAX_DESCENDANTS
    return {chunk for subtree in subtrees for chunk in subtree[:max_per_subtree]}


def _combine_scores(index: PageIndex, chunk_scores: Scores, group_scores: Scores) -> Scores:
    chunks = index.chunks
    scores = defaultdict(float, chunk_scores)
    for group_index, score in group_scores.items():
        for chunk in chunks.get_group(group_index):
            scores[chunk] += GROUP_WEIGHT * score
    neighbor_scores: Scores = {}
    for chunk in sorted(chunk_scores, key=chunk_scores.__getitem__):  # Ascending, so the better neighbor overwrites.
        neighbor_scores[chunk - 1] = neighbor_scores[chunk + 1] = chunk_scores[chunk]
    for chunk in neighbor_scores.keys() - {-1, len(chunks)}:
        scores[chunk] += NEIGHBOR_WEIGHT * neighbor_scores[chunk]
    _propagate_scores(chunks, scores)
    starts = chunks.starts
    return {
        chunk: score * (1 + POSITION_BOOST / (1 + starts[chunk] / POSITION_BOOST_HALF_OFFSET))
        for chunk, score in scores.items()
    }


def _propagate_scores(chunks: Chunks, scores: Scores) -> None:
    """Pass each parent's score to its first descendants: if "Set it like this:" matches, the answer follows it."""
    for parent in sorted(chunk for chunk in scores if chunks.subtree_ends[chunk] > chunk + 1):
        if chunks.kinds[parent] == ChunkKind.HEADING:
            del scores[parent]  # Its whole section has already inherited its matches.
            continue
        score = scores[parent]
        for chunk in chunks.get_descendants(parent):
            distance = (chunks.starts[chunk] - chunks.starts[parent + 1]) / PROPAGATION_LENGTH
            if distance > 1:
                break
            scores[chunk] = max(scores.get(chunk, 0), score * (1 - PROPAGATION_DECAY * distance))
