"""Selects the part of a text that fits a character limit. Pure functions."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from string import punctuation

MAX_OUTLINE_HEADINGS = 40
MAX_SAMPLED_HEADINGS = 2000
MAX_HEADING_LENGTH = 100
MATCH_CONTEXT_LENGTH = 300  # On each side of a match.

_PUNCTUATION = re.compile(rf"\\+|[{re.escape(punctuation)}]")
_LINK_TARGET = re.compile(r"\]\([^()\s]*\)?")


@dataclass(frozen=True)
class Matches:
    content: str
    offsets: list[int]
    next_offset: int | None  # Of the first match that did not fit.


def find_window_end(text: str, break_offsets: Sequence[int], start: int, limit: int) -> int:
    """Return the last block, line or word boundary, in that preference, that fills at least a quarter of `limit`."""
    max_end, min_end = start + limit, start + limit // 4
    if max_end >= len(text):
        return len(text)
    break_count = bisect_right(break_offsets, max_end)
    if break_count and break_offsets[break_count - 1] > min_end:
        return break_offsets[break_count - 1]
    for separator in "\n ":
        if (offset := text.rfind(separator, min_end, max_end)) >= 0:
            return offset + 1
    return max_end


def build_outline(text: str, heading_offsets: Sequence[int], start: int) -> tuple[list[tuple[int, str]], int]:
    """Return the offset and text of the headings from `start`, and the number omitted. Prefers higher levels."""
    remaining = heading_offsets[bisect_left(heading_offsets, start) :]
    sample = remaining[:: len(remaining) // MAX_SAMPLED_HEADINGS + 1]
    by_level = sorted(sample, key=lambda offset: text.index(" ", offset) - offset)
    selected = sorted(by_level[:MAX_OUTLINE_HEADINGS])
    lines = (text[offset : offset + 4 * MAX_HEADING_LENGTH].partition("\n")[0] for offset in selected)
    titles = (_LINK_TARGET.sub("]", line).strip()[:MAX_HEADING_LENGTH] for line in lines)
    return list(zip(selected, titles, strict=True)), len(remaining) - len(selected)


def find_matches(text: str, phrase: str, start: int, limit: int) -> Matches:
    """Return each match of `phrase` from `start`, with context. Ignores case, line breaks and Markdown escapes."""
    word_patterns = (_PUNCTUATION.sub(_build_optional_escape_pattern, word) for word in phrase.split())
    pattern = re.compile(r"\s++".join(word_patterns), re.IGNORECASE)
    content, previous_end = "", 0
    offsets: list[int] = []
    for match in pattern.finditer(text, start):
        if not offsets or match.end() > previous_end:
            available_length = limit - len(content) - len(f"\n\n[offset {match.start()}]\n") - len(match[0])
            if offsets and available_length < MATCH_CONTEXT_LENGTH:
                return Matches(content[:limit], offsets, match.start())
            context_length = max(0, min(MATCH_CONTEXT_LENGTH, available_length // 2))
            excerpt_start, excerpt_end = _expand_to_words(text, match.start(), match.end(), context_length)
            if offsets and excerpt_start <= previous_end:
                content += text[previous_end:excerpt_end]
            else:
                separator = "\n\n" if offsets else ""
                label = f"[offset {excerpt_start}]\n" if available_length >= 0 else ""
                content += separator + label + text[excerpt_start:excerpt_end]
            previous_end = excerpt_end
        offsets.append(match.start())
    return Matches(content[:limit], offsets, None)


def _build_optional_escape_pattern(match: re.Match[str]) -> str:
    """A run of backslashes gets one quantifier, since an optional escape before each backtracks exponentially."""
    length = len(match[0])
    return rf"\\{{{length},{2 * length}}}" if match[0][0] == "\\" else rf"\\?{re.escape(match[0])}"


def _expand_to_words(text: str, start: int, end: int, context_length: int) -> tuple[int, int]:
    """Extend the range by up to `context_length` on each side, to a word boundary if there is one."""
    new_start, new_end = max(0, start - context_length), min(len(text), end + context_length)
    if new_start and (space_offset := text.find(" ", new_start, start)) >= 0:
        new_start = space_offset + 1
    if new_end < len(text) and (space_offset := text.rfind(" ", end, new_end)) >= 0:
        new_end = space_offset
    return new_start, new_end
