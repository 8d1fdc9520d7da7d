"""Distinguish data tables, which become `grid`, from layout tables, and convert icons in cells to text."""

import re
from itertools import dropwhile

from pagegate.extraction.dom import BLOCK_TAGS, CELL_TAGS, HEADING_TAGS, Node, Tree, format_single_line, parse_name_set
from pagegate.extraction.normalize.lists import try_convert_to_list_item

_LINE_BREAKING_TAGS = BLOCK_TAGS | parse_name_set("grid br")
MAX_JOINED_ROW_LENGTH = 200
MAX_DATA_CELL_LENGTH = 500  # In a table without headers, a longer cell with several blocks is a layout column.

_CHECK_MARK_NAME = re.compile(r"(?<![a-z])(?:check(?:mark)?|tick|done|yes)(?![a-z])")
_CROSS_MARK_NAME = re.compile(r"(?<![a-z])(?:times|xmark|cross|close)(?![a-z])|(?:bi|lucide|icon)-x(?![a-z])")
_ICON_TAGS = ("svg", "i", "span", "div")
MAX_ICON_DEPTH = 4
MAX_ICON_LABEL_LENGTH = 40


def normalize_tables(tree: Tree) -> None:
    for node in tree.find_by_class(parse_name_set("summary-table")):
        _rebuild_javadoc_table(node)
    aria_tables = [node for node in tree.find_by_attribute("role") if node.tag == "table"]
    for table in [*tree.find_by_tag("table"), *aria_tables]:
        if table.tag != "table":
            continue
        rows = [row for row in split_table(table)[0] if row.children]
        if _is_data_table(table, rows):
            table.tag = "grid"
        else:
            for row in rows:
                cells = row.get_child_elements()
                # Legal texts lay out clauses this way.
                if len(cells) != 2 or not try_convert_to_list_item(cells[1], cells[0]):
                    _join_short_cells(cells)


def _rebuild_javadoc_table(node: Node) -> None:
    """Rebuild a Javadoc summary table, whose cells are sibling `div` elements in a CSS grid."""
    cells = node.get_child_elements()
    column_count = sum("table-header" in cell.get_classes() for cell in cells)
    if column_count and len(cells) % column_count == 0:
        rows = [Node("tr", {}) for _ in cells[::column_count]]
        for index, cell in enumerate(cells):
            cell.tag = "th" if index < column_count else "td"
            rows[index // column_count].children.append(cell)
        node.tag, node.children = "grid", [*rows]


def _join_short_cells(cells: list[Node]) -> None:
    """Join a layout row of short inline cells, such as a function signature, into one line."""
    if len(cells) < 2 or any(node.tag in _LINE_BREAKING_TAGS for cell in cells for node in cell.iter_descendants()):
        return
    if sum(len(cell.get_text().strip()) for cell in cells) < MAX_JOINED_ROW_LENGTH:
        for cell in cells:
            cell.tag, cell.children = "span", [" ", *cell.children, " "]


def split_table(table: Node) -> tuple[list[Node], list[Node | str]]:
    """Return the rows in display order, and the nodes outside any cell, which browsers display above the table."""
    rows: list[Node] = []
    footer_rows: list[Node] = []
    caption_nodes: list[Node | str] = []

    def collect_rows(node: Node, target_rows: list[Node], row: Node | None) -> None:
        for child in node.children:
            if isinstance(child, str):
                if child.strip():
                    caption_nodes.append(child)
            elif child.tag in CELL_TAGS:
                if row is None:
                    target_rows.append(row := Node("tr", {}, node))
                row.children.append(child)
            elif child.tag == "tr":
                target_rows.append(Node("tr", child.attrs, node))
                collect_rows(child, target_rows, target_rows[-1])
                row = None
            elif child.tag in ("thead", "tbody", "tfoot") or (
                child.tag not in ("table", "grid") and child.find("td", "th")
            ):
                collect_rows(child, footer_rows if child.tag == "tfoot" else target_rows, row)
            elif child.children:
                caption_nodes.append(child)

    collect_rows(table, rows, None)
    # Only leading empty rows are dropped, since `rowspan` counts the others.
    return list(dropwhile(lambda row: not row.children, rows + footer_rows)), caption_nodes


def is_header_row(row: Node) -> bool:
    cells = row.get_child_elements()
    is_in_thead = row.parent is not None and row.parent.tag == "thead"
    return is_in_thead or (bool(cells) and all(cell.tag == "th" for cell in cells[1:] or cells))


def _is_data_table(table: Node, rows: list[Node]) -> bool:
    if table.get("role") in ("presentation", "none") or not rows:
        return False
    has_header = any(is_header_row(row) for row in rows[:2]) or all(
        row.get_child_elements()[0].tag == "th" for row in rows
    )
    if max(len(row.children) for row in rows) < 2:
        return has_header and len(rows) > 1 and not table.find("p", "pre", "table")
    if len(rows) == 2 and _is_callout_or_example(table, rows[0].get_child_elements()[0]):
        return False
    if has_header:
        return not table.find("h1")
    return len(rows) > 1 and not any(_is_layout_column(cell) for row in rows for cell in row.get_child_elements())


def _is_callout_or_example(table: Node, first_cell: Node) -> bool:
    """Return whether `table` lays out an icon with a title and a note, or code blocks under their titles."""
    if first_cell.get("rowspan") == "2" and first_cell.find("img", "picture") and not first_cell.get_text().strip():
        return True
    return any(node.tag == "pre" and node.get_text().strip().count("\n") > 2 for node in table.iter_descendants())


def _is_layout_column(cell: Node) -> bool:
    block_count = 0
    for node in cell.iter_descendants():
        if node.tag in ("table", "grid", "h1", "h2", "nav") or (node.tag == "pre" and "\n" in node.get_text().strip()):
            return True
        block_count += node.tag in ("p", "div", "br", "li") or node.tag in HEADING_TAGS
    return block_count > 1 and len(" ".join(cell.get_text().split())) > MAX_DATA_CELL_LENGTH


def replace_cell_icons(tree: Tree) -> None:
    """Replace an icon that is a cell's only content with text, so that a table of check marks is not empty."""
    aria_cells = [node for node in tree.find_by_attribute("role") if node.attrs["role"] in ("cell", "gridcell")]
    for cell in [*tree.find_by_tag("td"), *aria_cells]:
        if (path := _find_icon_path(cell)) and (text := _get_icon_text(path)):
            path[-1].replace_with("span", text)


def _find_icon_path(cell: Node) -> list[Node]:
    """Return the elements from the only child of `cell` down to an icon, or [] if the cell has other content."""
    path: list[Node] = []
    node = cell
    while len(path) <= MAX_ICON_DEPTH and len(node.children) < 6:
        if "material-" in node.get("class") and node is not cell:  # Its text is the name of an icon font ligature.
            return path
        for child in node.children:
            if isinstance(child, str) and not child.isspace():
                return []
        children = node.get_child_elements()
        if len(children) != 1:
            return [] if children else path
        path.append(node := children[0])
    return []


def _get_icon_text(path: list[Node]) -> str:
    icon = path[-1]
    if icon.tag == "input":
        shows_state = icon.get("type") == "checkbox" and ("disabled" in icon.attrs or "checked" in icon.attrs)
        return ("☑" if "checked" in icon.attrs else "☐") if shows_state else ""
    if icon.tag not in _ICON_TAGS or any(node.tag in ("a", "button") for node in path):
        return ""  # The label of a link or button is an action, not a value.
    for node in reversed(path):
        if 0 < len(label := format_single_line(node.get("aria-label") or node.get("title"))) <= MAX_ICON_LABEL_LENGTH:
            return label
    name = f"{icon.get('class')[:200]} {icon.get('data-icon')[:40]} {icon.get_text()[:40]}".lower()
    is_check_mark, is_cross_mark = bool(_CHECK_MARK_NAME.search(name)), bool(_CROSS_MARK_NAME.search(name))
    return "" if is_check_mark == is_cross_mark else "✓" if is_check_mark else "✗"
