"""Parse HTML with lxml, building the tree from its parser events.

lxml's own tree silently drops content that is deeply nested or follows `</html>`. The events are complete.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from itertools import pairwise

from lxml import etree

from pagegate.core.errors import Failure
from pagegate.extraction.dom import BLOCK_TAGS, CELL_TAGS, Node, Tree, parse_name_set, remove_invisible_chars

MAX_ELEMENT_COUNT = 2_000_000  # Each takes 0.3 to 1.4 KB of memory.
# Each `<` or `&` can start a text node, which MAX_ELEMENT_COUNT does not count.
MAX_MARKUP_CHAR_COUNT = 5_000_000
# libxml2 searches all open elements at each end tag, so its time is bounded by depth times input length.
MAX_DEPTH_TIMES_LENGTH = 20_000_000_000

# Later stages recurse. Plain wrappers are flattened past the first depth, and all elements past the second.
MAX_WRAPPER_DEPTH, MAX_TREE_DEPTH = 120, 180
_SEMANTIC_TAGS = (BLOCK_TAGS - parse_name_set("div section center article")) | parse_name_set(
    "a b strong i em code del s sub sup math"
)
_LEAF_TAGS = parse_name_set("br hr img input script style title template")

# Unlike a browser, libxml2 closes some elements at a nested block, which would expose the text that they hide.
# It checks only the innermost open element, so an unknown guard element keeps its ancestors open.
GUARD_TAG = "pagegate-guard"

MAX_UNCLOSED_DEPTH = 12  # How many ancestors an end tag searches for its element.
# Their content is never page text.
_SKIPPED_TAGS = parse_name_set("svg select datalist iframe noembed noframes canvas audio video map rp")
_VERBATIM_TAGS = parse_name_set("script style")
# libxml2 misplaces content among the first three, and does not know that the last five are void elements.
_UNWRAPPED_TAGS = parse_name_set("html head body link wbr source track embed keygen") | {GUARD_TAG}
_SPECIAL_TAGS = _UNWRAPPED_TAGS | _SKIPPED_TAGS
_INDEXED_ATTRIBUTES = parse_name_set(
    "hidden style role aria-controls data-target data-bs-target data-tex data-latex data-math"
)
# Markup that libxml2 parses differently from a browser. It ignores a landmark's end tag while a nested `div` is open,
# which can put the whole page in a hidden menu. It also closes a heading or `s` element at a nested `p`.
_MISPARSED_MARKUP = re.compile(
    rb"<(?:/(?P<landmark>nav|header|footer|aside|main|article|section)>"
    rb"|(?P<heading>h[1-6][^<>]{0,300}+>)\s{0,80}+<p(?: [^<>]{0,300}+)?>(?P<text>.{0,500}?)</p>"
    rb"|s(?:trike)?>(?=\s{0,80}+<p[ >]))"
)
_END_TAG_COMMENT = re.compile("<!--\x01[a-z]+-->")
_RAW_TEXT_TAGS = parse_name_set("textarea xmp plaintext title")
_NO_ATTRIBUTES: Mapping[str, str] = frozendict({})
_allocate_object = object.__new__

_CLOSING_BLOCKS_BY_TAG = frozendict(
    {
        tag: parse_name_set(block_tags)
        for tags, block_tags in {
            "big s small strike tt u": "p",
            "b i": "center p",
            "font": "center",
            "a": "fieldset table",
            "legend": "fieldset",
            "h1 h2 h3 h4 h5 h6": "fieldset form li p table",
            "pre listing": "dd dl dt fieldset form li table ul",
            "address": "dd dl dt form li ul",
            "dir menu": "dd dl dt form ul",
            "ul": "address form menu pre",
            "ol": "form",
            "dl": "form li",
            "dt": "dl",
        }.items()
        for tag in tags.split()
    }
)
_COMMENT_OR_RAW_TEXT = r"!--.*?(?:-->|\Z)|(?P<raw>script|style|textarea|title|xmp)[\s>].*?(?:</(?P=raw)|\Z)"
_ATTRIBUTES = r"""(?:[^<>"']++|"[^"<]*+"|'[^'<]*+')*+"""  # Stops at `<`, which keeps the search linear.


def parse_html(html: str) -> Tree:
    if len(html) > MAX_MARKUP_CHAR_COUNT and html.count("<") + html.count("&") > MAX_MARKUP_CHAR_COUNT:
        raise Failure("too_large", f"The page has more than {MAX_MARKUP_CHAR_COUNT:,} tags and character references.")
    builder = _TreeBuilder(MAX_DEPTH_TIMES_LENGTH // (len(html) + 1))
    parser = etree.HTMLParser(target=builder, encoding="utf-8", huge_tree=True)  # type: ignore[arg-type]
    source = html.encode(errors="replace").replace(b"\0", b"")
    etree.fromstring(_MISPARSED_MARKUP.sub(_repair_markup, source) or b" ", parser)
    return builder.detach_tree()


def _repair_markup(match: re.Match[bytes]) -> bytes:
    if match["landmark"]:  # libxml2 emits no event for an ignored end tag, so add a comment that does.
        return b"<!--\x01%b-->%b" % (match["landmark"], match[0])
    return b"<%b%b" % (match["heading"], match["text"]) if match["heading"] else match[0] + b"<del>"


class _TreeBuilder:
    """An lxml parser target. Its callbacks run for every tag, so they are optimized for the common case."""

    def __init__(self, max_depth: int) -> None:
        self.tree = Tree(Node("body", _NO_ATTRIBUTES))
        self._max_depth = max_depth
        self._fast_path_depth = min(max_depth, MAX_WRAPPER_DEPTH)
        self._element_count = 0
        self._current_node = self.tree.root
        self._parent_stack: list[Node] = []  # For each open element, the node that becomes current when it closes.
        self._skipped_depth = 0
        self._is_in_svg_title = False

    def start(self, tag: str, attrs: Mapping[str, str]) -> None:
        parent, tree = self._current_node, self.tree
        self._parent_stack.append(parent)
        self._element_count += 1
        if (
            self._skipped_depth
            or tag in _SPECIAL_TAGS
            or len(self._parent_stack) > self._fast_path_depth
            or self._element_count > MAX_ELEMENT_COUNT
        ):
            if not self._needs_node(tag, attrs):
                return
            parent = self._parent_stack[-1]
        # Calling `__init__` would take a fifth of this method's time.
        self._current_node = node = _allocate_object(Node)
        node.tag, node.attrs, node.parent = tag, attrs, parent
        node.children = []
        parent.children.append(node)
        tree.by_tag[tag].append(node)
        if type(attrs) is not dict:  # lxml's empty attribute mapping has slow lookups.
            node.attrs = _NO_ATTRIBUTES
            return
        if "class" in attrs:
            same_class_nodes = tree.by_class[attrs["class"]]
            same_class_nodes.append(node)
            if len(attrs) == 1:
                if len(same_class_nodes[0].attrs) == 1:  # Sharing the mapping keeps the tree in the CPU cache.
                    node.attrs = same_class_nodes[0].attrs
                return
        if "id" in attrs:
            tree.by_id.setdefault(attrs["id"], node)
        if not _INDEXED_ATTRIBUTES.isdisjoint(attrs):
            for name in _INDEXED_ATTRIBUTES.intersection(attrs):
                tree.by_attribute[name].append(node)

    def _needs_node(self, tag: str, attrs: Mapping[str, str]) -> bool:
        depth, parent = len(self._parent_stack), self._current_node
        if depth > self._max_depth or self._element_count > MAX_ELEMENT_COUNT:
            raise self._create_too_large_error()
        if self._skipped_depth:
            self._is_in_svg_title = tag == "title" and parent.tag == "svg"
            if tag not in BLOCK_TAGS or parent.tag != "svg":
                return False
            # As in a browser, a block element closes an unclosed `svg`.
            self._skipped_depth, self._parent_stack[-1] = 0, parent.parent or self.tree.root
        if tag == "body":
            self.tree.root.attrs = attrs
        elif tag == "source" and parent.tag == "picture" and "srcset" not in parent.attrs:
            parent.set("srcset", attrs.get("data-srcset") or attrs.get("srcset") or "")
        if tag in _UNWRAPPED_TAGS or (depth > MAX_WRAPPER_DEPTH and self._try_flatten(tag, attrs, depth)):
            return False
        if tag in _SKIPPED_TAGS:
            self._skipped_depth = depth
        return True

    def end(self, tag: str) -> None:
        parent = self._parent_stack.pop()
        if self._skipped_depth:
            if self._skipped_depth <= len(self._parent_stack):
                return
            self._skipped_depth = 0
        elif parent is self._current_node:
            if tag in BLOCK_TAGS:  # The element was flattened.
                self._append_block_boundary()
        elif parent.tag == "svg":
            parent = parent.parent or parent
        self._current_node = parent

    def data(self, text: str) -> None:
        if self._skipped_depth:
            if self._is_in_svg_title and self._current_node.tag == "svg":
                self._current_node.set("title", text)
            self._is_in_svg_title = False
            return
        node = self._current_node
        if not text.isspace() and node.tag not in _VERBATIM_TAGS and not (text.isascii() and text.isprintable()):
            text = remove_invisible_chars(_END_TAG_COMMENT.sub("", text) if node.tag in _RAW_TEXT_TAGS else text)
        node.children.append(text)

    def comment(self, text: str) -> None:
        if text == "/$":  # The end of a React Suspense fallback.
            self._current_node.children.append(Node("suspense-end", _NO_ATTRIBUTES))
        elif text.startswith("\x01") and self._current_node.tag != text[1:] and not self._skipped_depth:
            self._close_landmark(text[1:])

    def detach_tree(self) -> Tree:
        """Return the tree and drop all references to it, since a reference cycle in lxml keeps this builder alive."""
        tree = self.tree
        del self.tree, self._current_node, self._parent_stack
        return tree

    def close(self) -> None:
        """Required by lxml."""

    def _close_landmark(self, tag: str) -> None:
        node = self._current_node
        for distance in range(1, min(len(self._parent_stack), MAX_UNCLOSED_DEPTH) + 1):
            if node.tag == tag:
                self._current_node = self._parent_stack[-distance]
                self._parent_stack[-distance:] = [self._current_node] * distance
                return
            if node.tag in CELL_TAGS:
                return
            node = self._parent_stack[-distance]

    def _try_flatten(self, tag: str, attrs: Mapping[str, str], depth: int) -> bool:
        if tag in _LEAF_TAGS or tag in _SKIPPED_TAGS:
            if self._current_node.tag not in _LEAF_TAGS:
                return False
        elif tag in _SEMANTIC_TAGS or "hidden" in attrs or "style" in attrs:
            # Flattened elements count toward `depth`, but not toward the depth of the tree.
            if depth <= MAX_TREE_DEPTH or sum(1 for _ in self._current_node.iter_ancestors()) < MAX_TREE_DEPTH:
                return False
            if "hidden" in attrs or "display:none" in attrs.get("style", "").replace(" ", ""):
                self._skipped_depth = depth
        if tag in BLOCK_TAGS:
            self._append_block_boundary()
        return True

    def _append_block_boundary(self) -> None:
        self._current_node.children.append(Node("div", _NO_ATTRIBUTES))

    def _create_too_large_error(self) -> Failure:
        if self._element_count > MAX_ELEMENT_COUNT:
            return Failure("too_large", f"The page has more than {MAX_ELEMENT_COUNT:,} elements.")
        return Failure(
            "too_large", f"The page nests more than {self._max_depth:,} elements, which is too deep for its size."
        )


def find_implicitly_closed_tags(nodes: Iterable[Node]) -> set[str]:
    """Return the tags of those `nodes` that are directly followed by a block that would have closed them.

    The tree cannot distinguish `<b><p></p></b>` from `<b></b><p></p>`, so `insert_guard_elements` checks the source.
    """
    next_siblings: dict[Node, dict[Node | str, Node | str]] = {}

    def get_following_node(node: Node) -> Node | str | None:
        if (parent := node.parent) is None:
            return None
        if parent not in next_siblings:
            next_siblings[parent] = dict(pairwise(parent.children))
        is_parent_closable = parent.tag in _CLOSING_BLOCKS_BY_TAG or parent.tag in ("p", "li", "dd")
        return next_siblings[parent].get(node) or (get_following_node(parent) if is_parent_closable else None)

    return {
        node.tag
        for node in nodes
        if node.tag in _CLOSING_BLOCKS_BY_TAG
        and isinstance(following := get_following_node(node), Node)
        and following.tag in _CLOSING_BLOCKS_BY_TAG[node.tag]
    }


def insert_guard_elements(html: str, tags: Collection[str]) -> str | None:
    """Insert `GUARD_TAG` into each element of `tags` that has attributes, a nested closing block and an end tag.

    Return None if `html` has no such element.
    """
    tag_pattern = "|".join(sorted(set(tags).union(*(_CLOSING_BLOCKS_BY_TAG[tag] for tag in tags))))
    pattern = rf"<(?:{_COMMENT_OR_RAW_TEXT}|(?P<end>/)?(?P<tag>{tag_pattern})(?=[\s>])(?P<attributes>{_ATTRIBUTES})>)"
    open_tags = defaultdict[str, list[re.Match[str]]](list)
    last_start_offsets, insert_offsets = dict[str, int](), []
    for match in re.finditer(pattern, html, re.I | re.S | re.A):
        tag = (match["tag"] or "").lower()
        if not match["end"]:
            last_start_offsets[tag] = match.start()
            if tag in tags:
                open_tags[tag].append(match)
        elif open_tags[tag]:
            start_tag = open_tags[tag].pop()
            has_block = any(
                last_start_offsets.get(block_tag, 0) > start_tag.start() for block_tag in _CLOSING_BLOCKS_BY_TAG[tag]
            )
            if start_tag["attributes"] and has_block:
                insert_offsets.append(start_tag.end())
    if not insert_offsets:
        return None
    return f"<{GUARD_TAG}>".join(html[start:end] for start, end in pairwise([0, *sorted(insert_offsets), len(html)]))
