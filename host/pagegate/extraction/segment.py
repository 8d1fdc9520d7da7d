"""Segment the tree into blocks: the paragraphs, headings, code blocks and tables that selection keeps or drops."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from pagegate.extraction.dom import BLOCK_TAGS, HEADING_TAGS, Node, collapse_whitespace, parse_name_set
from pagegate.extraction.normalize.tables import is_header_row, split_table

type BlockKind = Literal["text", "heading", "code", "table", "math", "rule"]
# The active inline formats, outermost first: a tag name, or the `a` element of a link.
type Formats = tuple[str | Node, ...]
type InlineRun = tuple[str | Node, Formats]  # Text, a `br` or an atomic inline element, with its formats.

_FORMAT_BY_TAG = frozendict({
    "b": "strong", "strong": "strong", "i": "em", "em": "em", "del": "del", "s": "del", "strike": "del",
    "code": "code", "kbd": "code", "samp": "code", "tt": "code", "sub": "sub", "sup": "sup",
    "button": "button", "label": "button",
})  # fmt: skip
_BLOCK_KIND_BY_TAG: frozendict[str, BlockKind] = frozendict(
    {"pre": "code", "grid": "table", "tex-block": "math", "hr": "rule"}
)
_CONTAINER_TAGS = BLOCK_TAGS | parse_name_set("footnote noscript grid tex-block")
_ATOMIC_INLINE_TAGS = parse_name_set("img tex footnote-ref checkbox")
_SPACED_TAGS = parse_name_set("a button label time kbd")


@dataclass(slots=True, eq=False)
class Container:
    """A block-level element, and the half-open index range of the blocks in it."""

    node: Node
    parent: Container | None
    start: int
    end: int = 0


@dataclass(slots=True, eq=False)
class Block:
    kind: BlockKind
    container: Container
    runs: list[InlineRun]
    text: str  # On one line. Empty for an image or a horizontal rule.
    link_length: int = 0
    control_length: int = 0  # Characters in buttons and labels.
    emphasis_length: int = 0
    heading_level: int = 0
    inline_elements: Sequence[Node] = ()  # Those since the previous block, including empty ones.
    rows: Sequence[Row] = ()  # Only for a table.


class Cell(NamedTuple):
    node: Node
    blocks: list[Block]


class Row(NamedTuple):
    is_header: bool
    group: Node | None  # A cell's row span ends with its `thead` or `tbody`.
    cells: list[Cell]


@dataclass
class Segments:
    blocks: list[Block] = field(default_factory=list)
    containers: list[Container] = field(default_factory=list)  # The non-empty ones, in preorder.
    links: list[Node] = field(default_factory=list)
    anchors: dict[str, tuple[int, Container | None]] = field(default_factory=dict)  # By id: first block, and container.


def segment_tree(root: Node) -> Segments:
    return _Segmenter(root).segments


class _Segmenter:
    def __init__(self, root: Node) -> None:
        self.segments = Segments()
        self._container = Container(root, None, 0)
        self._runs: list[InlineRun] = []
        self._inline_elements: list[Node] = []
        self._heading_level = 0
        self.segments.containers.append(self._container)
        self._read_children(root, ())
        self._end_block()
        self._container.end = len(self.segments.blocks)

    def _read_children(self, node: Node, formats: Formats) -> None:
        runs = self._runs
        previous: Node | None = None
        for child in node.children:
            if isinstance(child, str):
                if runs or not child.isspace():
                    runs.append((child, formats))
                previous = None
            elif (tag := child.tag) in _CONTAINER_TAGS:
                self._read_container(child, formats)
            else:
                if previous and runs and _needs_space_between(previous, child, formats):
                    runs.append((" ", formats))
                if tag:  # A cleared element has no tag.
                    self._read_inline(child, formats)
                previous = child if child.children else previous

    def _read_inline(self, node: Node, formats: Formats) -> None:
        tag, attrs = node.tag, node.attrs
        self._inline_elements.append(node)
        if anchor := attrs.get("id") or (tag == "a" and attrs.get("name")):
            self.segments.anchors.setdefault(anchor, (len(self.segments.blocks), None))
        if tag == "a" and "href" in attrs:
            self.segments.links.append(node)
            self._read_children(
                node,
                (*[inline_format for inline_format in formats if isinstance(inline_format, str)], node)
                if formats
                else (node,),
            )
        elif tag == "br":
            self._add_line_break(node, formats)
        elif tag in _ATOMIC_INLINE_TAGS:
            self._runs.append((node, formats))
            if tag == "checkbox":
                self._runs.append((" ", formats))
        elif node.children:
            inline_format = _FORMAT_BY_TAG.get(tag)
            self._read_children(
                node, (*formats, inline_format) if inline_format and inline_format not in formats else formats
            )

    def _read_container(self, node: Node, formats: Formats) -> None:
        if self._runs:
            self._end_block()
        tag = node.tag
        if not node.children and tag == "div" and "id" not in node.attrs:
            return
        segments, parent_container, parent_heading_level = self.segments, self._container, self._heading_level
        self._container = container = Container(node, parent_container, len(segments.blocks))
        segments.containers.append(container)
        if anchor := node.attrs.get("id"):
            segments.anchors.setdefault(anchor, (container.start, container))
        if tag in _BLOCK_KIND_BY_TAG:
            self._add_atomic_block(node)
        else:
            if tag in HEADING_TAGS:
                self._heading_level = int(tag[1])
            self._read_children(node, formats)
            if self._runs:
                self._end_block()
        container.end = len(segments.blocks)
        if container.end == container.start:
            segments.containers.pop()
        self._container, self._heading_level = parent_container, parent_heading_level

    def _add_line_break(self, node: Node, formats: Formats) -> None:
        """Add a line break, or end the block if it is the second in a row."""
        runs = self._runs
        while runs and isinstance(last := runs[-1][0], str) and not last.strip():
            runs.pop()
        if runs and isinstance(last := runs[-1][0], Node) and last.tag == "br":
            self._end_block()
        elif runs:
            runs.append((node, formats))

    def _end_block(self) -> None:
        parts = []
        link_length = control_length = emphasis_length = 0
        has_atomic_inline = False
        for content, formats in self._runs:
            if not isinstance(content, str):
                has_atomic_inline = has_atomic_inline or content.tag not in ("br", "checkbox")
                parts.append(content.get_text() if content.tag == "tex" else " ")
                continue
            parts.append(content)
            if formats:
                length = len(content.strip())
                for inline_format in formats:
                    if not isinstance(inline_format, str):
                        link_length += length
                    elif inline_format == "button":
                        control_length += length
                    elif inline_format in ("strong", "em"):
                        emphasis_length += length
        text = collapse_whitespace("".join(parts))
        if text or has_atomic_inline:
            level = self._heading_level if text else 0
            kind: BlockKind = "heading" if level else "text"
            runs = self._runs.copy()
            self.segments.blocks.append(
                Block(
                    kind,
                    self._container,
                    runs,
                    text,
                    link_length,
                    control_length,
                    emphasis_length,
                    level,
                    self._inline_elements,
                )
            )
            self._inline_elements = []
        self._runs.clear()

    def _add_atomic_block(self, node: Node) -> None:
        blocks = self.segments.blocks
        block = Block(_BLOCK_KIND_BY_TAG[node.tag], self._container, [], "")
        if block.kind == "table":
            self._read_table(node, block)
        else:
            block.text = " ".join(node.get_text().split())
        if block.text or block.kind == "rule" or block.rows:
            blocks.append(block)

    def _read_table(self, table: Node, block: Block) -> None:
        segments = self.segments
        rows, caption_nodes = split_table(table)
        caption = Node("caption", {}, table)
        caption.children = caption_nodes
        self._read_container(caption, ())
        # The blocks of the cells belong to the table block, so every id in the table points to its start.
        self.segments = cell_segments = Segments(links=segments.links)
        block.rows = [Row(is_header_row(row), row.parent, []) for row in rows]
        for row, table_row in zip(rows, block.rows, strict=True):
            for cell in row.get_child_elements():
                start = len(cell_segments.blocks)
                self._read_container(cell, ())
                table_row.cells.append(Cell(cell, cell_segments.blocks[start:]))
        self.segments = segments
        for anchor in filter(None, [*cell_segments.anchors, *(row.get("id") for row in rows)]):
            segments.anchors.setdefault(anchor, (len(segments.blocks), None))
        block.text = " ".join([cell_block.text for cell_block in cell_segments.blocks if cell_block.text])
        block.link_length = sum(cell_block.link_length for cell_block in cell_segments.blocks)
        if not cell_segments.blocks:
            block.rows = ()


def _needs_space_between(first: Node, second: Node, formats: Formats) -> bool:
    """Return whether CSS almost certainly separates two elements that are adjacent in the source."""
    if "code" in formats or not second.children:
        return False
    if first.tag in _SPACED_TAGS and second.tag in _SPACED_TAGS:
        return first.get("href") != second.get("href") or first.tag != "a"
    is_styled = "class" in first.attrs or "class" in second.attrs or "-" in second.tag
    if not is_styled and not _has_flex_or_grid_layout(first.parent):
        return False
    last_char, first_char = _get_edge_char(first, -1), _get_edge_char(second, 0)
    if last_char == ")":  # The label of a clause, such as "(a)".
        return first_char.isalpha()
    starts_new_word = first_char.isupper() or first_char in ("$", "€", "£")
    return (last_char.islower() and (starts_new_word or first_char.isdigit())) or (
        last_char.isdigit() and starts_new_word
    )


def _has_flex_or_grid_layout(node: Node | None) -> bool:
    layout = node.get("class")[:200] + node.get("style")[:200] if node else ""
    return "flex" in layout or "grid" in layout


def _get_edge_char(node: Node, index: int) -> str:
    child = node.children[index] if node.children and node.tag not in ("sub", "sup") else ""
    return _get_edge_char(child, index) if isinstance(child, Node) else child and child[index]
