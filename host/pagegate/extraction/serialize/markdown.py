"""Serialize blocks as Markdown, nested in their lists, quotations and footnotes."""

import re
from collections.abc import Callable
from itertools import groupby

from pagegate.extraction.dom import Node
from pagegate.extraction.segment import Block, Cell
from pagegate.extraction.serialize.converter import CONVERTER
from pagegate.extraction.serialize.escape import escape_line_starts, escape_text, format_code_block, format_formula
from pagegate.extraction.serialize.inline import build_inline_tree, is_plain_text, resolve_emphasis
from pagegate.extraction.serialize.lists import BlockNesting
from pagegate.extraction.serialize.tables import build_table_grid

_BLOCK_START = "\0"  # Marks each block until the offsets are known. The parser removes it from page text.
_LEADING_BLANK_LINES = re.compile(r"\A(?:[ \t]*+\n)++")
_CLOSING_HASHES = re.compile(r"(?<![^ ])#++$")
_HARD_BREAK = "  \n"


def serialize_markdown(blocks: list[Block], resolve_url: Callable[[str], str]) -> tuple[str, list[int]]:
    """Return the Markdown, and the offset of the line on which each block starts."""
    parts = _MarkdownSerializer(blocks, resolve_url).serialize_blocks(blocks, 0).split(_BLOCK_START)
    offsets, offset = [], 0
    for cell_block in parts[:-1]:
        offsets.append(offset + cell_block.rfind("\n") + 1)
        offset += len(cell_block)
    return "".join(parts), offsets


class _MarkdownSerializer:
    def __init__(self, blocks: list[Block], resolve_url: Callable[[str], str]) -> None:
        self._resolve_url = resolve_url
        self._nesting = BlockNesting()
        # A link around several blocks is serialized once: on its heading, or else on its first text.
        self._block_by_link: dict[Node, Block] = {}
        for block in sorted(
            (block for block in blocks if block.link_length), key=lambda block: block.kind != "heading"
        ):
            for link in _get_links(block):
                self._block_by_link.setdefault(link, block)

    def serialize_blocks(self, blocks: list[Block], depth: int) -> str:
        parts: list[str] = []
        previous_wrapper: Node | None = None
        for wrapper, grouped_blocks in groupby(blocks, lambda block: self._nesting.get_wrapper(block.container, depth)):
            if wrapper is None:
                text = "\n\n".join([_BLOCK_START + self._serialize_block(block) for block in grouped_blocks])
            else:
                text = self._serialize_nested(wrapper, list(grouped_blocks), depth + 1)
            if parts:
                parts.append("\n" if _is_tight_list_item(previous_wrapper, wrapper, parts[-1], depth) else "\n\n")
            parts.append(text)
            previous_wrapper = wrapper
        return "".join(parts)

    def _serialize_nested(self, wrapper: Node, blocks: list[Block], depth: int) -> str:
        text = self.serialize_blocks(blocks, depth)
        if wrapper.tag == "li" and (label := wrapper.get("label")):
            starts_with_text = blocks[0].kind == "text" and not self._nesting.get_wrapper(blocks[0].container, depth)
            text = escape_line_starts(label) + (" " if starts_with_text else "\n\n") + text
        return CONVERTER.convert_element(wrapper, text, set()).strip("\n")

    def _serialize_block(self, block: Block) -> str:
        node = block.container.node
        if block.kind == "code":
            return format_code_block(_LEADING_BLANK_LINES.sub("", node.get_text()).rstrip(), node.get("language"))
        if block.kind == "math":
            return format_formula(block.text, is_display=True)
        if block.kind == "table":
            return self._serialize_table(block)
        if block.kind == "rule":
            return (
                "***"
                if self._nesting.get_wrapper(block.container, 0)
                else CONVERTER.convert_element(node, "", set()).strip()
            )
        if block.kind == "heading":
            text = self._serialize_inline(block, "strong").replace(_HARD_BREAK, " ")
            if text.endswith("#"):
                text = _CLOSING_HASHES.sub(r"\\\g<0>", text)
            return CONVERTER.convert_element(Node(f"h{block.heading_level}", {}), text, set()).strip()
        return escape_line_starts(self._serialize_inline(block))

    def _serialize_inline(self, block: Block, *ignored_formats: str) -> str:
        if is_plain_text(block):  # Fast path for most blocks.
            return escape_text(block.text)
        omitted_links = [link for link in _get_links(block) if not self._should_serialize_link(link, block)]
        tree = build_inline_tree(block.runs, frozenset([*ignored_formats, "button", *omitted_links]), self._resolve_url)
        return resolve_emphasis(CONVERTER.process_tag(tree, set()))

    def _should_serialize_link(self, link: Node, block: Block) -> bool:
        reference = link.get("href")
        return self._block_by_link.get(link, block) is block and reference != "#" and bool(self._resolve_url(reference))

    def _serialize_table(self, block: Block) -> str:
        rows = build_table_grid(block.rows, self._serialize_cell)
        column_count = max(map(len, rows))
        first_row = block.rows[0]
        is_bold = all(
            cell_block.emphasis_length >= len(cell_block.text) for cell in first_row.cells for cell_block in cell.blocks
        )
        header = rows.pop(0) if first_row.is_header or is_bold else []
        lines = [header + [""] * (column_count - len(header)), ["---"] * column_count, *filter(any, rows)]
        return "\n".join([f"| {' | '.join(cells)} |" for cells in lines])

    def _serialize_cell(self, cell: Cell) -> str:
        return self._serialize_cell_content(cell).replace("|", "\\|")

    def _serialize_cell_content(self, cell: Cell) -> str:
        lines: list[str] = []
        for block in cell.blocks:
            if block.kind == "code":
                code_lines = block.container.node.get_text().splitlines()
                lines += [
                    CONVERTER.convert_element(Node("code", {}), line, set()) for line in code_lines if line.strip()
                ]
            elif block.kind == "math":
                lines.append(format_formula(block.text, is_display=False))
            elif block.kind == "table":
                lines += ["; ".join(map(self._serialize_cell_content, row.cells)) for row in block.rows if row.cells]
            elif block.kind != "rule":
                text = self._serialize_inline(block).replace(_HARD_BREAK, "<br>")
                lines.append(" ".join([*self._nesting.take_opening_markers(block.container, cell.node), text]))
        return "<br>".join(lines)


def _get_links(block: Block) -> set[Node]:
    return {inline_format for _, formats in block.runs for inline_format in formats if isinstance(inline_format, Node)}


def _is_tight_list_item(previous_wrapper: Node | None, wrapper: Node | None, previous_text: str, depth: int) -> bool:
    if wrapper is None or wrapper.tag != "li":
        return False
    if previous_wrapper is not None:
        return previous_wrapper.tag == "li" and previous_wrapper.parent is wrapper.parent
    # A sublist after a single line of text. Only these two markers can interrupt a paragraph.
    return depth > 0 and "\n" not in previous_text and wrapper.get("bullet") in ("-", "1.")
