"""Arrange table cells in a grid. Markdown has no spans, so a spanning cell is repeated."""

import re
from collections.abc import Callable, Sequence

from pagegate.extraction.segment import Cell, Row

_LEADING_NUMBER = re.compile(r"\s*+([0-9]{1,6})")  # Browsers read "2px" as 2.
MAX_REPEATED_CELL_LENGTH = 200  # A longer cell is serialized once, and the rest of its span is left empty.
MAX_CELL_GROWTH_FACTOR = 10  # Spans that would multiply the number of cells by more than this are ignored.


def build_table_grid(rows: Sequence[Row], serialize_cell: Callable[[Cell], str]) -> list[list[str]]:
    texts = [[serialize_cell(cell) for cell in row.cells] for row in rows]
    return [line for line, row in zip(_expand_spans(rows, texts) or texts, rows, strict=True) if row.cells]


def _expand_spans(rows: Sequence[Row], texts: list[list[str]]) -> list[list[str]] | None:
    cell_counts = [len(row.cells) for row in rows]
    remaining_cell_count = 1000 + MAX_CELL_GROWTH_FACTOR * sum(cell_counts)
    max_colspan = 2 * max(cell_counts) + 20
    grid: list[dict[int, str]] = [{} for _ in rows]
    start_columns: set[int] = set()
    for row_index, row in enumerate(rows):
        column = 0
        for cell, text in zip(row.cells, texts[row_index], strict=True):
            while column in grid[row_index]:
                column += 1
            start_columns.add(column)
            colspan = min(_get_span(cell, "colspan") or 1, max_colspan)
            rowspan = _get_span(cell, "rowspan") or len(rows)
            repeated_text = text if len(text) <= MAX_REPEATED_CELL_LENGTH and len(row.cells) > 1 else ""
            for spanned_index in range(row_index, min(row_index + rowspan, len(rows))):
                if rows[spanned_index].group is not row.group:
                    break
                if (remaining_cell_count := remaining_cell_count - colspan) < 0:
                    return None
                grid[spanned_index].update(dict.fromkeys(range(column, column + colspan), repeated_text))
            grid[row_index][column] = text
            column += colspan
    columns = sorted(start_columns)  # Columns in which no cell starts are redundant.
    if len(columns) * len(rows) > 1000 + MAX_CELL_GROWTH_FACTOR * sum(cell_counts):
        return None
    return [[cells.get(column, "") for column in columns] for cells in grid]


def _get_span(cell: Cell, attribute: str) -> int:
    match = attribute in cell.node.attrs and _LEADING_NUMBER.match(cell.node.attrs[attribute])
    return int(match[1]) if match else 1
