"""Align a page's labeled text with its blocks."""

import re
from collections import defaultdict

import numpy as np

WORD = re.compile(r"\w+")
MIN_MATCH_WORD_COUNT = 3
MAX_NGRAM_OCCURRENCES = 40  # Later occurrences of an n-gram start no match.


def label_blocks(texts: list[str], truth: str) -> np.ndarray:
    """Return, for each block, the share of its words that are in `truth`.

    The longest common runs are matched first and each word of `truth` is used once, so that a menu link or teaser gets
    no credit for words that the article also has.
    """
    blocks = [WORD.findall(text.lower()) for text in texts]
    lines = [WORD.findall(line.lower()) for line in truth.splitlines()]
    page_words = [word for block in blocks for word in block]
    truth_word_count = [word for line in lines for word in line]
    is_matched = np.zeros(len(page_words), bool)
    page_indexes = np.full(len(truth_word_count), -1)  # The index in page_words of each matched word.
    for length, page_index, truth_index in sorted(
        _find_common_runs(page_words, truth_word_count), key=lambda run: (-run[0], run[1])
    ):
        is_unmatched = ~is_matched[page_index : page_index + length] & (
            page_indexes[truth_index : truth_index + length] < 0
        )
        if is_unmatched.sum() >= MIN_MATCH_WORD_COUNT:
            is_matched[page_index : page_index + length] |= is_unmatched
            page_indexes[truth_index : truth_index + length][is_unmatched] = np.arange(page_index, page_index + length)[
                is_unmatched
            ]

    starts = np.cumsum([0, *map(len, blocks)])
    _match_short_lines(blocks, lines, starts, is_matched, page_indexes)
    return np.array(
        [
            is_matched[start : start + len(block)].mean() if block else np.nan
            for start, block in zip(starts, blocks, strict=False)
        ]
    )


def _find_common_runs(page_words: list[str], truth_word_count: list[str]) -> list[tuple[int, int, int]]:
    ngram_indexes = defaultdict(list)
    for truth_index in range(len(truth_word_count) - MIN_MATCH_WORD_COUNT + 1):
        ngram_indexes[tuple(truth_word_count[truth_index : truth_index + MIN_MATCH_WORD_COUNT])].append(truth_index)
    runs = []
    for page_index in range(len(page_words) - MIN_MATCH_WORD_COUNT + 1):
        for truth_index in ngram_indexes.get(tuple(page_words[page_index : page_index + MIN_MATCH_WORD_COUNT]), [])[
            :MAX_NGRAM_OCCURRENCES
        ]:
            if page_index and truth_index and page_words[page_index - 1] == truth_word_count[truth_index - 1]:
                continue
            length = MIN_MATCH_WORD_COUNT
            while (
                page_index + length < len(page_words)
                and truth_index + length < len(truth_word_count)
                and page_words[page_index + length] == truth_word_count[truth_index + length]
            ):
                length += 1
            runs.append((length, page_index, truth_index))
    return runs


def _match_short_lines(
    blocks: list[list[str]],
    lines: list[list[str]],
    starts: np.ndarray,
    is_matched: np.ndarray,
    page_indexes: np.ndarray,
) -> None:
    """Match each line shorter than `MIN_MATCH_WORD_COUNT` to the equal block nearest to the previous match."""
    candidates = defaultdict(list)
    for start, block in zip(starts, blocks, strict=False):
        if 0 < len(block) < MIN_MATCH_WORD_COUNT:
            candidates[tuple(block)].append(start)
    truth_index, previous_index = 0, next((page_index for page_index in page_indexes if page_index >= 0), 0)
    for line in filter(None, lines):
        unmatched_indexes = [page_index for page_index in candidates.get(tuple(line), ()) if not is_matched[page_index]]
        if page_indexes[truth_index] >= 0:
            previous_index = page_indexes[truth_index]
        elif unmatched_indexes:
            page_index = unmatched_indexes[int(np.argmin(np.abs(np.array(unmatched_indexes) - previous_index)))]
            is_matched[page_index : page_index + len(line)] = True
        truth_index += len(line)
