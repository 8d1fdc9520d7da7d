"""Compute list markers, and the nesting of blocks in list items, quotations and footnotes."""

import re
from collections.abc import Iterator

from pagegate.extraction.dom import Node
from pagegate.extraction.normalize.lists import MARKER_ATTRIBUTE
from pagegate.extraction.segment import Container

BULLET = "-"
_NUMBER = re.compile(r"\s*(-?\d{1,8})\s*")
# By `type` attribute, `list-style-type` value, or Docutils or Asciidoctor class.
_COUNTER_STYLES = frozendict({
    "1": "1", "decimal": "1", "a": "a", "loweralpha": "a", "lowerlatin": "a", "A": "A", "upperalpha": "A",
    "upperlatin": "A", "i": "i", "lowerroman": "i", "I": "I", "upperroman": "I", "none": BULLET, "disc": BULLET,
    "circle": BULLET, "square": BULLET,
})  # fmt: skip
_LIST_STYLE = re.compile(r"list-style(?:-type)?: ?([a-z-]+)")
_ROMAN_NUMERALS = (
    (1000, "m"), (900, "cm"), (500, "d"), (400, "cd"), (100, "c"), (90, "xc"), (50, "l"), (40, "xl"), (10, "x"),
    (9, "ix"), (5, "v"), (4, "iv"), (1, "i"),
)  # fmt: skip
MAX_ROMAN_NUMBER = 3999

MAX_NESTING_DEPTH = 9  # Markdown parsers stop at about 20 containers, and a list level counts as two.
_LIST_TAGS = ("ul", "ol", "menu", "dir")
_MARKDOWN_MARKER = re.compile(r"-|[0-9]+\.")


def _iter_markers(list_node: Node, items: list[Node]) -> Iterator[str]:
    """Yield the number, letter or bullet that a browser displays before each of `items`."""
    step = -1 if "reversed" in list_node.attrs else 1
    number = _parse_integer(list_node.get("start"), len(items) if step < 0 else 1)
    default_style = _get_counter_style(list_node) or ("1" if list_node.tag == "ol" else BULLET)
    for item in items:
        if MARKER_ATTRIBUTE in item.attrs or item.get("data-list") == "bullet":  # Quill uses `ol` for bullet lists too.
            yield item.get(MARKER_ATTRIBUTE) or BULLET
            continue
        number = _parse_integer(item.get("value"), number)
        counter_style = _get_counter_style(item) or default_style
        yield BULLET if counter_style == BULLET else f"{_format_counter(number, counter_style)}."
        number += step


def _get_counter_style(node: Node) -> str:
    if not node.attrs:
        return ""
    style_match = _LIST_STYLE.search(node.get("style"))
    classes = [name for name in node.get_classes() if name.startswith(("lower", "upper"))] if node.tag == "ol" else []
    counter_styles = (
        _COUNTER_STYLES.get(name.replace("-", ""))
        for name in (style_match[1] if style_match else "", node.get("type"), *classes)
    )
    return next(filter(None, counter_styles), "")


def _format_counter(number: int, counter_style: str) -> str:
    if counter_style == "1" or not 0 < number <= MAX_ROMAN_NUMBER:
        return str(number)
    text = ""
    if counter_style in "aA":
        while number:
            number, letter = divmod(number - 1, 26)
            text = chr(ord("a") + letter) + text
    else:
        for value, numeral in _ROMAN_NUMERALS:
            count, number = divmod(number, value)
            text += numeral * count
    return text.upper() if counter_style.isupper() else text


def _parse_integer(text: str, default: int) -> int:
    match = _NUMBER.fullmatch(text[:20]) if text else None
    return int(match[1]) if match else default


class BlockNesting:
    """Finds the wrappers of a block (the list items, quotations and footnotes that contain it) and numbers items."""

    def __init__(self) -> None:
        self._wrappers_by_container: dict[Container, tuple[Node, ...]] = {}
        self._marked_items: dict[Node, Node] = {}  # From each `li` of the page to a copy that has its marker.
        self._parent_item_by_list: dict[Node, Node] = {}  # For a list directly inside another list.
        self._started_items: set[Node] = set()

    def get_wrapper(self, container: Container, depth: int) -> Node | None:
        wrappers = self._get_wrappers(container)
        return wrappers[depth] if depth < len(wrappers) else None

    def take_opening_markers(self, container: Container, cell: Node | None = None) -> list[str]:
        """Return the markers of the items that start at this block. Call once for each block, in order."""
        wrappers = self._get_wrappers(container)
        if wrappers and cell:
            while container.node is not cell and container.parent:
                container = container.parent
            wrappers = wrappers[len(self._get_wrappers(container)) :]
        items = [node for node in wrappers if node.tag == "li" and node not in self._started_items]
        self._started_items.update(items)
        return [item.get("label") or item.get("bullet") for item in items]

    def _get_wrappers(self, container: Container) -> tuple[Node, ...]:
        if container not in self._wrappers_by_container:
            parent_wrappers = self._get_wrappers(container.parent) if container.parent else ()
            node = container.node
            if node.tag in _LIST_TAGS:
                self._assign_item_markers(node)
            wrapper = node if node.tag in ("blockquote", "footnote") else self._parent_item_by_list.get(node)
            if node.tag == "li":
                wrapper = self._marked_items.get(node) or _create_item(node.get(MARKER_ATTRIBUTE) or BULLET, None)
            self._wrappers_by_container[container] = (
                (*parent_wrappers, wrapper) if wrapper and len(parent_wrappers) < MAX_NESTING_DEPTH else parent_wrappers
            )
        return self._wrappers_by_container[container]

    def _assign_item_markers(self, list_node: Node) -> None:
        members = _get_list_members(list_node)
        item_markers = _iter_markers(list_node, [node for node in members if node.tag not in _LIST_TAGS])
        item = None
        for node in members:
            if node.tag == "li":
                item = self._marked_items[node] = _create_item(next(item_markers), list_node)
            elif node.tag == "footnote":  # A former item. Uncited notes after it must keep their numbers.
                next(item_markers)
            elif item:
                self._parent_item_by_list[node] = item


def _create_item(marker: str, list_node: Node | None) -> Node:
    """Create an `li`. Markdown has only bullets and numbers, so any other `marker` becomes a label after a bullet."""
    attrs = {"bullet": marker} if _MARKDOWN_MARKER.fullmatch(marker) else {"bullet": BULLET, "label": marker}
    return Node("li", attrs, list_node)


def _get_list_members(node: Node) -> list[Node]:
    """Return the items and sublists of a list, looking through wrapper elements."""
    members = []
    for child in node.get_child_elements():
        members += [child] if child.tag in ("li", "footnote", *_LIST_TAGS) else _get_list_members(child)
    return members
