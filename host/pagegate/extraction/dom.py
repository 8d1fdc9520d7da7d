"""A DOM of plain objects, which later stages traverse several times faster than lxml's element proxies."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field


def parse_name_set(space_separated: str) -> frozenset[str]:
    return frozenset(space_separated.split())


HEADING_TAGS = parse_name_set("h1 h2 h3 h4 h5 h6")
CELL_TAGS = parse_name_set("td th")
BLOCK_TAGS = HEADING_TAGS | parse_name_set(
    "address article aside blockquote body caption center dd details dialog dir div dl dt fieldset figcaption figure "
    "footer form header hgroup hr legend li main menu nav ol p pre search section summary table tbody td tfoot th "
    "thead tr ul"
)

# Control characters, zero-width and bidi marks, and the ranges that can encode hidden messages.
# ZWJ and ZWNJ are kept: Persian, Indic scripts and emoji need them.
_INVISIBLE_CHAR = re.compile(
    "[\x00-\x08\x0b\x0e-\x1f\x7f-\x84\x86-\x9f\xad\u034f\u061c\u180e\u200b\u200e\u200f\u202a-\u202e\u2060-\u206f"
    "\u3164\ufe00-\ufe0d\ufeff\uffa0\ufff9-\ufffb\U000e0000-\U000e01ef]"
)


MAX_CLASS_LENGTH = 500  # Rules read an ancestor's classes again for each descendant.


def remove_invisible_chars(text: str) -> str:
    return text if text.isascii() and text.isprintable() else _INVISIBLE_CHAR.sub("", text)


def collapse_whitespace(text: str) -> str:
    """Strip `text` and collapse whitespace runs. Most text has none, and checking is cheaper than splitting."""
    text = text.strip()
    return text if "  " not in text and text.isprintable() else " ".join(text.split())


def format_single_line(text: str) -> str:
    return remove_invisible_chars(collapse_whitespace(text))


class Node:
    __slots__ = ("attrs", "children", "parent", "tag")

    def __init__(self, tag: str, attrs: Mapping[str, str], parent: Node | None = None) -> None:
        self.tag = tag
        self.attrs = attrs
        self.parent = parent
        self.children: list[Node | str] = []

    def get(self, name: str) -> str:
        return self.attrs.get(name, "")

    def set(self, name: str, value: str) -> None:
        self.attrs = {**self.attrs, name: value}

    def get_classes(self) -> list[str]:
        return self.attrs.get("class", "")[:MAX_CLASS_LENGTH].split()

    def get_child_elements(self) -> list[Node]:
        return [child for child in self.children if isinstance(child, Node) and child.tag]

    def iter_descendants(self) -> Iterator[Node]:
        stack = self.children[::-1]
        while stack:
            child = stack.pop()
            if isinstance(child, Node):
                yield child
                stack += child.children[::-1]

    def get_descendants_within(self, max_node_count: int) -> list[Node] | None:
        """Return the descendant elements, or None if there are more than `max_node_count` element and text nodes.

        The cost is bounded by `max_node_count`, whatever the size of the subtree.
        """
        visited, stack = [], [self]
        while stack:
            visited.append(node := stack.pop())
            if (max_node_count := max_node_count - len(node.children)) < 0:
                return None
            stack += reversed(node.get_child_elements())
        return visited[1:]

    def find(self, *tags: str) -> Node | None:
        return next((node for node in self.iter_descendants() if node.tag in tags), None)

    def iter_ancestors(self, max_count: int = -1) -> Iterator[Node]:
        node = self.parent
        while node is not None and max_count:
            yield node
            node, max_count = node.parent, max_count - 1

    def get_text(self) -> str:
        if len(self.children) == 1 and isinstance(only_child := self.children[0], str):  # Fast path for most elements.
            return only_child
        return "".join([child if isinstance(child, str) else child.get_text() for child in self.children])

    def replace_with(self, tag: str, *children: Node | str, **attrs: str) -> None:
        """Replace this element in place, in time independent of its sibling count.

        A table cell is kept around its replacement, so that the later cells of the row stay in their columns.
        """
        if self.tag in CELL_TAGS:
            self.wrap_children("span").replace_with(tag, *children, **attrs)
            return
        for child in self.children:
            if isinstance(child, Node) and child.parent is self:
                child.parent = None
        self.tag, self.attrs, self.children = tag, attrs, list(children)
        for child in children:
            if isinstance(child, Node):
                child.parent = self

    def wrap_children(self, tag: str) -> Node:
        wrapper = Node(tag, {}, self)
        wrapper.replace_with(tag, *self.children)
        self.children = [wrapper]
        return wrapper

    def find_ancestor_if_first(self, tag: str) -> Node | None:
        """Return the ancestor with `tag`, up to three levels above, whose content starts with this element."""
        node = self
        for ancestor in self.iter_ancestors(3):
            content = (child for child in ancestor.children[:4] if isinstance(child, Node) or child.strip())
            if next(content, None) is not node:
                return None
            if ancestor.tag == tag:
                return ancestor
            node = ancestor
        return None

    def clear_element(self) -> None:
        """Turn this into an empty, tagless node that later stages skip. A table cell stays, empty."""
        self.replace_with("")

    def remove(self) -> None:
        """Like `clear_element`, but a table cell also loses its column."""
        self.tag = ""
        self.clear_element()


@dataclass
class Tree:
    """A parsed page, indexed so that no rule has to traverse it. Cleared nodes stay in the indexes."""

    root: Node
    by_tag: defaultdict[str, list[Node]] = field(default_factory=lambda: defaultdict(list))
    by_class: defaultdict[str, list[Node]] = field(default_factory=lambda: defaultdict(list))  # By attribute value.
    by_attribute: defaultdict[str, list[Node]] = field(default_factory=lambda: defaultdict(list))
    by_id: dict[str, Node] = field(default_factory=dict)
    implicitly_closed_tags: Collection[str] = ()  # Of hidden elements that the parser may have closed early.
    _by_class_name: dict[str, list[str]] = field(default_factory=dict)

    def find_by_tag(self, *tags: str) -> Iterator[Node]:
        return (node for tag in tags if tag in self.by_tag for node in self.by_tag[tag] if node.tag == tag)

    def find_by_attribute(self, *attributes: str) -> Iterator[Node]:
        """Return the elements with any of `attributes`, which must be among those that parser.py indexes."""
        return (node for name in attributes for node in self.by_attribute.get(name, ()) if name in node.attrs)

    def find_by_class(self, class_names: frozenset[str]) -> Iterator[Node]:
        if not self._by_class_name:
            by_class_name = self._by_class_name = defaultdict(list)
            for attribute in self.by_class:
                for name in attribute.split():
                    by_class_name[name].append(attribute)
        if not (present_names := sorted(self._by_class_name.keys() & class_names)):
            return iter(())
        attributes = dict.fromkeys([attribute for name in present_names for attribute in self._by_class_name[name]])
        return (node for attribute in attributes for node in self.by_class[attribute] if "class" in node.attrs)
