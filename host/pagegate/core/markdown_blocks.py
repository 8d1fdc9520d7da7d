"""Splits Markdown into blocks, so that pagination and passage search can align to block boundaries."""

import re
from typing import Literal, NamedTuple

type BlockKind = Literal["heading", "code", "table", "text"]

_FENCE = re.compile(r"[ \t>]*(?:(?:[-*+]|\d{1,9}[.)]) +)?(`{3,}(?=[^`]*$)|~{3,})")
_HEADING = re.compile(r"(#{1,6}) +\S")


class Block(NamedTuple):
    start: int
    end: int
    kind: BlockKind
    level: int = 0  # 1 to 6 for a heading.


def split_blocks(markdown: str) -> list[Block]:
    """Return the blocks in order. Only blank lines separate them, and a fenced code block is never split."""
    blocks: list[Block] = []
    start: int | None = None
    kind: BlockKind = "text"
    fence = ""
    next_line_start = end = 0
    for line in markdown.split("\n"):
        line_start, next_line_start = next_line_start, next_line_start + len(line) + 1
        if fence:
            end = next_line_start - 1
            stripped = line.strip(" \t>\r")
            if stripped.startswith(fence) and not stripped.strip(fence[0]):
                blocks.append(Block(start or 0, end, "code"))
                start, fence = None, ""
            continue
        heading = line[:1] == "#" and _HEADING.match(line)
        opening_fence = ("```" in line or "~~~" in line) and _FENCE.match(line)
        is_blank = not line.strip()
        if start is not None and (is_blank or heading or opening_fence):
            blocks.append(Block(start, end, kind))
            start = None
        end = next_line_start - 1
        if heading:
            blocks.append(Block(line_start, end, "heading", len(heading[1])))
        elif opening_fence:
            start, kind, fence = line_start, "code", opening_fence[1]
        elif start is None and not is_blank:
            start, kind = line_start, "table" if line.startswith("|") else "text"
    if start is not None:
        blocks.append(Block(start, end, kind))
    return blocks
