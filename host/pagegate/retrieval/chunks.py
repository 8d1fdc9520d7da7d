"""Split Markdown into chunks, the spans that are ranked, and link each chunk to the parent that gives it context."""

import re
from array import array
from bisect import bisect_right
from collections.abc import Iterator
from enum import IntEnum
from itertools import pairwise

from pagegate.core.markdown_blocks import Block, split_blocks

MIN_CHUNK_LENGTH = 100  # Shorter sentences are merged into one chunk.
MAX_CHUNK_LENGTH = 700  # A longer sentence is split between lines or words, at about TARGET_SPLIT_LENGTH.
TARGET_SPLIT_LENGTH = 300
MAX_GROUP_LENGTH = 2500  # A longer paragraph or code block is scored as several groups.
MAX_LABEL_LENGTH = 120
LABEL_SCOPE_BLOCKS = 4  # Unlike a section, a label has no explicit end, so it covers only the next few blocks.
MAX_LIST_INDENT = 16  # Deeper nesting is treated as flat.
NO_PARENT = -1

type Span = tuple[int, int]

_LIST_MARKER = re.compile(r"([ \t>]*)(?:[-*+]|\d{1,9}[.)]|\[\^[^\]\n]{1,40}\]:) ")
_TABLE_DELIMITER_ROW = re.compile(r"(?=[^\n]*\|)[ \t>|:]*+-[-|: \t\r]*+$", re.M)
_SIGNATURE = re.compile(r"(?:[\w*`]+ ){0,3}[\w.*`\\]+\(.*")
_LINE = re.compile(r"[^\n]+")
# A split inside a link or a code span would break the markup, so these match first, outside the `split` group.
_UNBREAKABLE = r"\[[^\[\]\n]{0,300}+\]\([^\s\[)]{0,1000}+\)|`[^`\n]{1,300}+`"
_SENTENCE_END = re.compile(
    rf"{_UNBREAKABLE}|(?P<split>(?:(?<!\b[A-Z\d])(?<!\s\d\d)(?<!\.[a-z])(?<!\bal)\.|[!?؟۔।॥։።။។])[\"'”’»)*_]*+\s++(?![a-z(])"
    r"|[。！？][”’」』）]*+\s*+)"
)
_LINE_END = re.compile(r"(?P<split>\n)")
_WORD_END = re.compile(rf"{_UNBREAKABLE}|(?P<split>\s++|[，、；])")


class ChunkKind(IntEnum):
    PROSE = 0
    HEADING = 1
    TABLE_ROW = 2  # The header row, with its delimiter row, is the parent of the other rows.
    CODE = 3


class Chunks:
    """A page's chunks in document order, stored as parallel arrays. A chunk is identified by its index.

    A unit is the paragraph, list item, table row or code block that contains a chunk.
    A group is a unit, or up to MAX_GROUP_LENGTH characters of a longer one.
    """

    def __init__(self) -> None:
        self.starts = array("I")
        self.ends = array("I")
        self.kinds = array("B")
        self.unit_starts = array("I")  # The first chunk of each chunk's unit.
        self.parents = array("i")  # The heading, label, table header or outer list item that is returned with it.
        self.subtree_ends = array("I")  # One past its last descendant.
        self.group_starts = array("I")  # The first chunk of each group.

    def __len__(self) -> int:
        return len(self.starts)

    def get_unit(self, chunk: int) -> range:
        return range(self.unit_starts[chunk], bisect_right(self.unit_starts, self.unit_starts[chunk], chunk))

    def get_group(self, group_index: int) -> range:
        is_last = group_index + 1 == len(self.group_starts)
        return range(self.group_starts[group_index], len(self) if is_last else self.group_starts[group_index + 1])

    def iter_ancestors(self, chunk: int) -> Iterator[int]:
        while (chunk := self.parents[chunk]) != NO_PARENT:
            yield chunk

    def get_descendants(self, chunk: int) -> range:
        return range(chunk + 1, self.subtree_ends[chunk])

    def add_unit(self, spans: list[Span], kind: ChunkKind, parent: int) -> int:
        """Append one chunk for each span. Return the first of them, or `parent` if `spans` is empty."""
        first_chunk = len(self)
        if not spans:
            return parent
        for chunk, (start, end) in enumerate(spans, first_chunk):
            if chunk == first_chunk or end - self.starts[self.group_starts[-1]] > MAX_GROUP_LENGTH:
                self.group_starts.append(chunk)
            self.starts.append(start)
            self.ends.append(end)
            self.kinds.append(kind)
            self.unit_starts.append(first_chunk)
            self.parents.append(parent)
            self.subtree_ends.append(chunk + 1)
        for ancestor in self.iter_ancestors(first_chunk):
            self.subtree_ends[ancestor] = first_chunk + len(spans)
        return first_chunk


def split_chunks(markdown: str) -> Chunks:
    chunks = Chunks()
    headings: list[tuple[int, int]] = []  # The level and chunk of each open section.
    label, label_scope_end = NO_PARENT, 0
    next_lead_in = None  # A lead-in is a paragraph that ends with a colon. It is the parent of the next block.
    for block_index, block in enumerate(split_blocks(markdown)):
        is_heading = block.kind == "heading" and block.end - block.start <= MAX_CHUNK_LENGTH
        while is_heading and headings and headings[-1][0] >= block.level:
            headings.pop()
        section = headings[-1][1] if headings else NO_PARENT
        lead_in, next_lead_in = next_lead_in, None
        parent = label if block_index < label_scope_end else section
        if lead_in is not None:
            parent = lead_in
        if is_heading:
            headings.append((block.level, chunks.add_unit([(block.start, block.end)], ChunkKind.HEADING, section)))
            label_scope_end = 0
        elif block.kind == "code":
            chunks.add_unit(_split_code_block(markdown, block), ChunkKind.CODE, parent)
        elif lead_in is None and _is_label(markdown, block):
            label = chunks.add_unit([(block.start, block.end)], ChunkKind.PROSE, section)
            label_scope_end = block_index + 1 + LABEL_SCOPE_BLOCKS
        else:
            _add_text_block(chunks, markdown, block, parent)
            # Only the first of consecutive lead-ins counts, which bounds the nesting depth.
            if lead_in is None and markdown[block.start : block.end].rstrip("*_ \r").endswith((":", "：")):
                next_lead_in = len(chunks) - 1
    return chunks


def _is_label(markdown: str, block: Block) -> bool:
    """Whether `block` is a plain line that acts as a heading: a signature, a defined term or a FAQ question."""
    if block.kind != "text" or block.end - block.start > MAX_CHUNK_LENGTH:
        return False
    text = markdown[block.start : block.end].rstrip("*_\"'”’)] \r")
    if "\n" in text or _LIST_MARKER.match(text) or text.endswith(tuple(".!:;,。！：।۔")):
        return False
    return len(text) <= MAX_LABEL_LENGTH or bool(_SIGNATURE.fullmatch(text))


def _add_text_block(chunks: Chunks, markdown: str, block: Block, parent: int) -> None:
    # A table may be indented, quoted, or directly follow its caption, so it is detected by its delimiter row.
    lines = _iter_lines(markdown, block.start, block.end)
    delimiter_row = next((line for line in lines if _TABLE_DELIMITER_ROW.match(markdown, *line)), None)
    if delimiter_row is None or delimiter_row[0] == block.start:
        _add_list_items(chunks, markdown, block.start, block.end, parent)
        return
    header_start = max(markdown.rfind("\n", block.start, delimiter_row[0] - 1) + 1, block.start)
    _add_list_items(chunks, markdown, block.start, header_start, parent)
    header = chunks.add_unit([(header_start, delimiter_row[1])], ChunkKind.TABLE_ROW, parent)
    for start, end in _iter_lines(markdown, delimiter_row[1], block.end):
        chunks.add_unit(_split_span(markdown, start, end, (_SENTENCE_END, _WORD_END)), ChunkKind.TABLE_ROW, header)


def _add_list_items(chunks: Chunks, markdown: str, start: int, end: int, parent: int) -> None:
    """Add one unit for each list item. A paragraph counts as a single item."""
    items = [(start, 0)]
    for line in _iter_lines(markdown, start, end):
        if marker := _LIST_MARKER.match(markdown, *line):
            items.append((line[0], min(len(marker[1]), MAX_LIST_INDENT)))
    open_items: list[tuple[int, int]] = []  # The indent and chunk of each enclosing item.
    for (item_start, indent), (item_end, _) in pairwise([*items, (end, 0)]):
        while open_items and open_items[-1][0] >= indent:
            open_items.pop()
        spans = _split_span(markdown, item_start, item_end, (_SENTENCE_END, _LINE_END, _WORD_END))
        item_parent = open_items[-1][1] if open_items else parent
        open_items.append((indent, chunks.add_unit(spans, ChunkKind.PROSE, item_parent)))


def _split_code_block(markdown: str, block: Block) -> list[Span]:
    """The first and last lines become separate chunks, so that a partial code block keeps its fences."""
    first_newline = markdown.find("\n", block.start, block.end)
    last_newline = markdown.rfind("\n", block.start, block.end)
    inner_bounds = [] if first_newline < 0 else [first_newline + 1, last_newline + 1]
    return [
        span
        for start, end in pairwise([block.start, *inner_bounds, block.end])
        for span in _split_span(markdown, start, end, (_LINE_END, _WORD_END))
    ]


def _split_span(markdown: str, start: int, end: int, separators: tuple[re.Pattern[str], ...]) -> list[Span]:
    """Split at `separators[0]`, then split spans over MAX_CHUNK_LENGTH at the rest. Trailing whitespace is dropped."""
    if not separators:
        return [
            span
            for offset in range(start, end, MAX_CHUNK_LENGTH)
            for span in _trim_span(markdown, offset, min(offset + MAX_CHUNK_LENGTH, end))
        ]
    bounds = [start]
    min_length = MIN_CHUNK_LENGTH if separators[0] is _SENTENCE_END else TARGET_SPLIT_LENGTH
    if end - start > min_length:
        offsets = [match.end() for match in separators[0].finditer(markdown, start, end) if match["split"]]
        for offset, next_offset in pairwise([*offsets, end]):
            is_long_enough = offset - bounds[-1] >= min_length and end - offset >= min_length // 2
            if is_long_enough or next_offset - bounds[-1] > MAX_CHUNK_LENGTH:
                bounds.append(offset)
    spans = []
    for left, right in pairwise([*bounds, end]):
        if right - left > MAX_CHUNK_LENGTH:
            spans += _split_span(markdown, left, right, separators[1:])
        else:
            spans += _trim_span(markdown, left, right)
    return spans


def _trim_span(markdown: str, start: int, end: int) -> list[Span]:
    length = len(markdown[start:end].rstrip())
    return [(start, start + length)] if length else []


def _iter_lines(markdown: str, start: int, end: int) -> Iterator[Span]:
    return (line.span() for line in _LINE.finditer(markdown, start, end))
