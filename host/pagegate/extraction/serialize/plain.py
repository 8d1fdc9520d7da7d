"""Serialize blocks as plain text, without markup or escapes."""

from pagegate.extraction.segment import Block, Cell
from pagegate.extraction.serialize.lists import BULLET, BlockNesting
from pagegate.extraction.serialize.tables import build_table_grid


def serialize_plain_text(blocks: list[Block]) -> tuple[str, list[int]]:
    """Return the text, and the offset at which each block starts."""
    parts: list[str] = []
    offsets, offset = [], 0
    nesting = BlockNesting()
    for block in blocks:
        offsets.append(offset)
        if text := _serialize_block(block):
            text = " ".join(
                [*(marker for marker in nesting.take_opening_markers(block.container) if marker != BULLET), text]
            )
            parts.append(text)
            offset += len(text) + 2
    plain_text = "\n\n".join(parts)
    return plain_text, [min(offset, len(plain_text)) for offset in offsets]


def _serialize_block(block: Block) -> str:
    if block.kind == "code":
        return block.container.node.get_text().strip("\n")
    if block.kind == "table":
        return "\n".join("\t".join(row) for row in build_table_grid(block.rows, _serialize_cell))
    if not block.runs:
        return block.text
    lines: list[list[str]] = [[]]
    for content, _ in block.runs:
        if isinstance(content, str):
            lines[-1].append(content)
        elif content.tag == "br":
            lines.append([])
        else:
            lines[-1].append(f"[{content.get('label')}]" if content.tag == "footnote-ref" else content.get_text())
    return "\n".join(" ".join("".join(line).split()) for line in lines).strip()


def _serialize_cell(cell: Cell) -> str:
    return " ".join(block.text for block in cell.blocks)
