"""Find the positions of a query's terms and phrases in one page."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from itertools import chain, islice, pairwise, starmap
from typing import NamedTuple

from pagegate.retrieval.index import PageIndex
from pagegate.retrieval.query import weight_words
from pagegate.retrieval.tokenizer import Analyzer, is_ngram

FUZZY_WEIGHT_FRACTION = 0.4  # The fraction of a term's weight that a similar spelling also gets.
BIGRAM_WEIGHT = 0.4
COMPOUND_WEIGHT = 0.6
DEFINITION_WEIGHT = 0.5
MAX_POSITIONS = 1000  # A more frequent term is scored only near the rarer ones, which bounds the work on a huge page.

_DEFINITION_QUERY = re.compile(r"\W*(?:(?:what|who) (?:is|are|was|were)|what's|define)(?: \S+){1,4}\s*", re.I)


class TermMatch(NamedTuple):
    """The occurrences of one term or phrase in one page."""

    key: tuple[str, ...]  # Equal across pages, even if their languages stem the words differently.
    weight: float
    positions: Sequence[int]  # Ascending.
    sample_rate: float = 1  # The fraction of all occurrences that `positions` holds.


class Coverage(NamedTuple):
    has_keyword: bool
    missing_words: list[str]


class _QueryTerm(NamedTuple):
    key: str
    word: str  # Empty for an n-gram or a part of an identifier.
    stem: str
    weight: float


class TermMatcher:
    def __init__(self, index: PageIndex) -> None:
        self._index = index
        self._analyzer = Analyzer(index.language)
        self._fuzzy_cache: dict[str, Sequence[int]] = {}
        self._bigram_cache: dict[tuple[str, str], Sequence[int]] = {}

    def find_matches(self, query: str) -> list[TermMatch]:
        """Return the matches of `query`, rarest first."""
        matches_by_key = {match.key: match for match in self._iter_matches(query)}
        matches = sorted(matches_by_key.values(), key=lambda match: len(match.positions))
        if not matches or len(matches[-1].positions) <= MAX_POSITIONS:
            return matches
        bounds = self._index.group_bounds
        rarest_positions = islice(chain.from_iterable(match.positions for match in matches), MAX_POSITIONS)
        group_ends = sorted({bisect_right(bounds, position) for position in rarest_positions})
        ranges = [(bounds[end - 1], bounds[end]) for end in group_ends]
        return [_restrict_match(match, ranges) if len(match.positions) > MAX_POSITIONS else match for match in matches]

    def get_coverage(self, query: str) -> Coverage:
        """Report which keywords of `query` the page contains. Only exact stems count."""
        words = weight_words(query, self._index.language)
        keywords = [word.text for word in words if word.weight == 1] or [word.text for word in words if word.weight]
        whole_words = [word for word in dict.fromkeys(keywords) if not is_ngram(word)]
        missing_words = [word for word in whole_words if not self._contains_word(word)]
        # A single character occurs in nearly any page in its script, so two consecutive n-grams must match.
        ngrams = [term for word in keywords if is_ngram(word) for term in self._analyzer.get_terms(word)]
        if len(ngrams) == 1:
            has_ngram = bool(self._index.find_positions(ngrams[0]))
        else:
            has_ngram = any(starmap(self._find_bigram, pairwise(ngrams)))
        return Coverage(len(missing_words) < len(whole_words) or has_ngram, missing_words)

    def _contains_word(self, word: str) -> bool:
        """Whether the page has the term of `word` or, for an identifier, the terms of all its parts."""
        is_present = [bool(self._index.find_positions(term)) for term in self._analyzer.get_terms(word)]
        return any(is_present[:1]) or (len(is_present) > 1 and all(is_present[1:]))

    def _iter_matches(self, query: str) -> Iterator[TermMatch]:
        terms = [
            _QueryTerm(
                f"{word.text} {term_index}",
                "" if term_index or is_ngram(word.text) else word.text.lower(),
                stem,
                word.weight,
            )
            for word in weight_words(query, self._index.language)
            for term_index, stem in enumerate(self._analyzer.get_terms(word.text))
        ]
        weighted_terms = [term for term in terms if term.weight]
        for key, _, stem, weight in weighted_terms:
            if _allows_fuzzy_match(stem):
                yield TermMatch(("fuzzy", key), weight * FUZZY_WEIGHT_FRACTION, self._find_fuzzy(stem))
                weight *= 1 - FUZZY_WEIGHT_FRACTION
            yield TermMatch(("term", key), weight, self._index.find_positions(stem))
        for first, second in pairwise(terms):
            if weight := BIGRAM_WEIGHT * (first.weight + second.weight) / 2:
                yield TermMatch(("bigram", first.key, second.key), weight, self._find_bigram(first.stem, second.stem))
                if positions := self._find_compound(first, second):
                    yield TermMatch(("compound", first.key, second.key), COMPOUND_WEIGHT, positions)
        if weighted_terms and _DEFINITION_QUERY.fullmatch(query):
            subject = weighted_terms[-1]
            positions = sorted([*self._find_bigram(subject.stem, "is"), *self._find_bigram(subject.stem, "are")])
            yield TermMatch(("definition", subject.key), DEFINITION_WEIGHT / len(weighted_terms), positions)

    def _find_fuzzy(self, stem: str) -> Sequence[int]:
        if stem not in self._fuzzy_cache:
            positions = chain(self._index.find_positions(stem), *self._index.find_similar_positions(stem))
            self._fuzzy_cache[stem] = sorted(positions)
        return self._fuzzy_cache[stem]

    def _find_compound(self, first: _QueryTerm, second: _QueryTerm) -> Sequence[int]:
        """Find the two words written as one, such as "backup" for "back up"."""
        if min(first.weight, second.weight) < 1 or not (first.word and second.word):
            return ()
        return self._index.find_positions(self._analyzer.get_terms(first.word + second.word)[0])

    def _find_bigram(self, first: str, second: str) -> Sequence[int]:
        if (first, second) not in self._bigram_cache:
            left, right = self._index.find_positions(first), self._index.find_positions(second)
            shorter, longer, shift = (left, right, 1) if len(left) < len(right) else (right, left, -1)
            positions = sorted(set(map(shift.__add__, shorter)).intersection(longer)) if shorter else ()
            self._bigram_cache[first, second] = positions
        return self._bigram_cache[first, second]


def _restrict_match(match: TermMatch, ranges: list[tuple[int, int]]) -> TermMatch:
    positions = match.positions
    sampled = [
        position
        for start, end in ranges
        for position in positions[bisect_left(positions, start) : bisect_left(positions, end)]
    ]
    return match._replace(positions=sampled, sample_rate=len(sampled) / len(positions))


def _allows_fuzzy_match(stem: str) -> bool:
    """Numbers and codes must match exactly, and a stem of up to 3 letters resembles too many others."""
    return len(stem) > 3 and not any(map(str.isdigit, stem))
