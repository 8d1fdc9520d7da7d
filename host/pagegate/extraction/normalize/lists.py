"""Convert visual lists to list elements, and keep item labels, checkboxes and cross marks."""

import re

from pagegate.extraction.dom import Node, Tree, parse_name_set

MARKER_ATTRIBUTE = "list marker"  # The name has a space, so that no page can set this attribute.
_ITEM_LABEL = re.compile(
    r"\(?(?:\d{1,3}(?:\.\d{1,3}){0,4}|[a-zA-Z]{1,2}|[ivxlc]{3,7}|[IVXLC]{3,7})[.)]|\d{1,3}(?:\.\d{1,3}){1,4}"
)
# Word displays the letters among these in a symbol font.
_BULLETS = parse_name_set("• · ◦ ▪ ■ – — - o § Ø ü \uf0b7 \uf0a7")
MAX_MARKER_NODE_COUNT = 12
_INDENT_LEVEL = re.compile(r"mso-list: ?l\d+ level([1-9])|ql-indent-([1-9])")
_INDENT_CLASSES = frozenset(f"ql-indent-{level}" for level in range(1, 10))
_CROSS_MARK_CLASSES = parse_name_set(
    "fa-times fa-xmark fa-times-circle fa-circle-xmark bi-x bi-x-lg bi-x-circle lucide-x"
)


def normalize_lists(tree: Tree) -> None:
    for checkbox in tree.find_by_tag("input"):
        if checkbox.get("type") == "checkbox" and checkbox.find_ancestor_if_first("li"):
            checkbox.replace_with("checkbox", "[x]" if "checked" in checkbox.attrs else "[ ]")
    for checkbox in tree.find_by_class(parse_name_set("checkbox-on checkbox-off")):  # Notion's markup.
        if not checkbox.children and checkbox.find_ancestor_if_first("li"):
            checkbox.replace_with("checkbox", "[x]" if "checkbox-on" in checkbox.get_classes() else "[ ]")
    # Without the cross mark, a missing feature would read as included.
    for icon in tree.find_by_class(_CROSS_MARK_CLASSES):
        if (
            (item := icon.find_ancestor_if_first("li"))
            and not icon.find_ancestor_if_first("a")
            and not icon.find_ancestor_if_first("button")
            and item.get_text().strip()
        ):
            icon.replace_with("span", "✗ ")
    for marker in tree.find_by_class(parse_name_set("ltx_tag_item")):
        if item := marker.find_ancestor_if_first("li"):
            try_convert_to_list_item(item, marker)

    indented_items = [item for item in tree.find_by_class(_INDENT_CLASSES) if item.tag == "li"]
    for marker in tree.find_by_attribute("style"):
        if (
            marker.get("style").startswith("mso-list:Ignore")
            and (item := marker.find_ancestor_if_first("p"))
            and try_convert_to_list_item(item, marker)
        ):
            indented_items.append(item)
    for parent in dict.fromkeys(item.parent for item in indented_items):
        if parent:
            _nest_items_by_level(parent)


def try_convert_to_list_item(node: Node, marker: Node) -> bool:
    """Convert `node` to an `li` if `marker` holds only a bullet or a label such as "(a)". Return whether it did."""
    if marker.get_descendants_within(MAX_MARKER_NODE_COUNT) is None:
        return False
    text = marker.get_text().strip()
    if text not in _BULLETS and not _ITEM_LABEL.fullmatch(text):
        return False
    node.tag = "li"
    node.set(MARKER_ATTRIBUTE, "" if text in _BULLETS else text)
    marker.clear_element()
    return True


def _nest_items_by_level(parent: Node) -> None:
    """Nest the items of `parent`. Word and Quill emit nested lists as sibling items with an indent level."""
    open_items: list[tuple[int, Node]] = []
    children: list[Node | str] = []
    for child in parent.children:
        if isinstance(child, Node) and child.tag == "li":
            match = _INDENT_LEVEL.search(child.get("style") + child.get("class"))
            level = int(match[1] or match[2]) if match else 0
            while open_items and open_items[-1][0] >= level:
                open_items.pop()
            open_items.append((level, child))
            if len(open_items) > 1:
                child.parent = _ensure_sublist(open_items[-2][1], "ol" if parent.tag == "ol" else "ul")
                child.parent.children.append(child)
                continue
        elif isinstance(child, Node) or child.strip():
            open_items.clear()
        children.append(child)
    parent.children = children


def _ensure_sublist(item: Node, tag: str) -> Node:
    last_child = item.children[-1] if item.children else None
    if not isinstance(last_child, Node) or last_child.tag != tag:
        item.children.append(last_child := Node(tag, {}, item))
    return last_child
