"""A positional inverted index of one page. Built once in a worker, and stored in flat arrays that unpickle quickly."""

from array import array
from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import accumulate, islice

from pagegate.retrieval.chunks import Chunks, split_chunks
from pagegate.retrieval.stop_words import detect_language
from pagegate.retrieval.tokenizer import Analyzer, split_words

_LANGUAGE_SAMPLE_CHUNKS = 200  # Evenly spaced over the page.
_MAX_CACHED_WORDS = 200_000  # A page with more distinct words is data, in which words rarely repeat.
_MIN_SHARED_TRIGRAMS = 3
_MIN_SIMILARITY = 0.65  # The fraction of the shorter term's trigrams that the other term must contain.
# These two limits bound fuzzy matching on a page of data. The vocabulary of a long book is a tenth of this length.
_MAX_FUZZY_VOCABULARY_LENGTH = 2_000_000
_MAX_TERMS_PER_TRIGRAM = 2000


@dataclass(frozen=True)
class PageIndex:
    """A position is the count of terms from the start of the page, so adjacent positions identify a phrase."""

    language: str
    chunks: Chunks
    chunk_bounds: array[int]  # The first position of each chunk, followed by the end position of the last.
    group_bounds: array[int]  # The same for each group of chunks.
    vocabulary: str  # All terms, sorted, with a newline before and after each.
    term_offsets: array[int]  # The offset of each term in `vocabulary`, followed by `len(vocabulary)`.
    posting_offsets: array[int]  # The start of each term's slice of `postings`, followed by `len(postings)`.
    postings: array[int]  # The positions of all terms, concatenated in vocabulary order.

    def find_positions(self, term: str) -> array[int]:
        term_count = len(self.term_offsets) - 1
        term_id = bisect_left(range(term_count), term, key=self._get_term)
        return self._get_postings(term_id) if term_id < term_count and self._get_term(term_id) == term else array("I")

    def find_similar_positions(self, term: str) -> Iterator[array[int]]:
        """Yield the positions of each other term that shares most of its trigrams with `term`, or the reverse.

        This matches what stemmers miss: compounds, typos, and inflections in languages without a stemmer.
        """
        if len(self.vocabulary) > _MAX_FUZZY_VOCABULARY_LENGTH:
            return
        padded_term = f"\n{term}"
        trigrams = {padded_term[offset : offset + 3] for offset in range(len(padded_term) - 2)}
        shared_counts = Counter(
            term_id for trigram in trigrams for term_id in islice(self._find_term_ids(trigram), _MAX_TERMS_PER_TRIGRAM)
        )
        for term_id, shared_count in shared_counts.items():
            if shared_count < _MIN_SHARED_TRIGRAMS or (candidate := self._get_term(term_id)) == term:
                continue
            if shared_count >= _MIN_SIMILARITY * min(len(trigrams), len(candidate) - 1):
                yield self._get_postings(term_id)

    def _find_term_ids(self, substring: str) -> Iterator[int]:
        offset = self.vocabulary.find(substring)
        while offset >= 0:
            term_id = bisect_right(self.term_offsets, offset + 1) - 1
            yield term_id
            offset = self.vocabulary.find(substring, self.term_offsets[term_id + 1] - 1)

    def _get_term(self, term_id: int) -> str:
        return self.vocabulary[self.term_offsets[term_id] : self.term_offsets[term_id + 1] - 1]

    def _get_postings(self, term_id: int) -> array[int]:
        return self.postings[self.posting_offsets[term_id] : self.posting_offsets[term_id + 1]]


def build_index(markdown: str) -> PageIndex:
    chunks = split_chunks(markdown)

    def get_words(chunk: int) -> list[str]:
        return split_words(markdown[chunks.starts[chunk] : chunks.ends[chunk]])

    sample = range(0, len(chunks), len(chunks) // _LANGUAGE_SAMPLE_CHUNKS + 1)
    language = detect_language(Counter(word.casefold() for chunk in sample for word in get_words(chunk)))
    analyzer = Analyzer(language)

    postings_by_term: defaultdict[str, array[int]] = defaultdict(partial(array, "I"))
    postings_by_word: dict[str, list[array[int]]] = {}  # A cache, so that each distinct word is stemmed once.
    chunk_bounds = array("I", [0])
    position = 0
    for chunk in range(len(chunks)):
        for word in get_words(chunk):
            posting_lists = postings_by_word.get(word)
            if posting_lists is None:
                posting_lists = [postings_by_term[term] for term in analyzer.get_terms(word)]
                if len(postings_by_word) < _MAX_CACHED_WORDS:
                    postings_by_word[word] = posting_lists
            for posting_list in posting_lists:
                posting_list.append(position)
                position += 1
        position += 1  # The gap prevents a phrase match across two chunks.
        chunk_bounds.append(position)

    terms = sorted(postings_by_term)
    postings, posting_offsets = array("I"), array("I", [0])
    for term in terms:
        postings += postings_by_term.pop(term)
        posting_offsets.append(len(postings))
    term_offsets = array("I", accumulate((len(term) + 1 for term in terms), initial=1))
    vocabulary = "\n".join(["", *terms, ""])
    group_bounds = array("I", [*map(chunk_bounds.__getitem__, chunks.group_starts), position])
    return PageIndex(language, chunks, chunk_bounds, group_bounds, vocabulary, term_offsets, posting_offsets, postings)
