"""Read simple style sheet rules, and convert text styles to markup."""

import re
from collections import Counter

lazy import tinycss2  # type: ignore[import-untyped]

from pagegate.core.errors import Failure
from pagegate.extraction.dom import BLOCK_TAGS, CELL_TAGS, Node, Tree, parse_name_set
from pagegate.extraction.memoize import memoize_per_page

type StyleRule = tuple[str, list[Node]]  # Declarations, and the elements that they apply to.

_SIMPLE_SELECTOR = re.compile(r"(?P<tag>[a-z0-9]*)(?P<name>[.#][\w-]+)")
_SIMPLE_SELECTOR_CANDIDATE = re.compile(r"(?:^|[},;]|<!--)\s*+[a-z0-9]*+([.#][\w-]++)(?=\s*+[,{])")
_CLASS_OR_ID = re.compile(r"[.#][\w-]+")
_CSS_COMMENT = re.compile(r"/\*.*?(?:\*/|\Z)", re.S)
# Larger style sheets belong to themes, whose cascade only a browser can evaluate. A Google Docs export is the
# exception: all its formatting is in one large sheet of simple rules.
MAX_CSS_LENGTH, MAX_GOOGLE_DOCS_CSS_LENGTH = 10_000, 200_000
MAX_DECLARATIONS_LENGTH = 500  # They are matched again for each element.

MAX_PREFORMATTED_LINE_COUNT = 1_000_000  # Each line costs as much as an element.

# The first match applies, so formats that change the meaning come before emphasis.
_STYLE_PATTERN_BY_TAG = frozendict(
    {
        "sup": re.compile(r"vertical-align: ?super"),
        "sub": re.compile(r"vertical-align: ?sub"),
        "del": re.compile(r"line-through"),
        "b": re.compile(r"font-weight: ?(?:bold|[6-9]00)"),
        "i": re.compile(r"italic"),
    }
)
_CLASSES_BY_TAG = frozendict(
    {
        "sup": parse_name_set("superscript super oj-super align-super"),
        "sub": parse_name_set("subscript oj-sub align-sub"),
        "del": parse_name_set(
            "line-through text-decoration-line-through strikethrough old-price price-old compare-at-price"
        ),
    }
)
_STRIKETHROUGH_BLOCK_TAGS = parse_name_set("p div li td")
_TABLE_STRUCTURE_TAGS = parse_name_set("table thead tbody tfoot tr")
_TABLE_STRUCTURE_ROLES = parse_name_set("table grid rowgroup row")
_CELL_ROLES = parse_name_set("cell gridcell columnheader rowheader")
_INLINE_CODE_TAGS = parse_name_set("code kbd samp tt")
_NORMAL_FONT_WEIGHT = re.compile(r"font-weight: ?(?:normal|400)")
_DISPLAY_BLOCK = re.compile(r"display: ?block")
_PRESERVED_NEWLINES = re.compile(r"white-space: ?(?:pre|break-spaces)")
_SYMBOL_FONT = re.compile(r"(?<![\w-])font-family: ?[\"']?symbol[\"']?\s*+(?:;|$)", re.I)
_SYMBOL_FONT_TABLE = str.maketrans(
    "abcdefghijklmnpqrstuwxyzDFGLPQSWXY£³¹»´®¥", "αβχδεφγηιϕκλμνπθρστυωξψζΔΦΓΛΠΘΣΩΞΨ≤≥≠≈×→∞"
)
_PRESERVED_NEWLINE_CLASSES = parse_name_set("whitespace-pre-wrap whitespace-pre-line")
_DISPLAY_BLOCK_CLASSES = parse_name_set("block d-block")


def find_simple_rules(tree: Tree) -> list[StyleRule]:
    """Return the top-level rules for a single class or id that no other rule mentions, and so none can override."""
    sheets = [sheet.get_text() for sheet in tree.find_by_tag("style") if _is_screen_sheet(sheet)]
    max_length = MAX_GOOGLE_DOCS_CSS_LENGTH if "doc-content" in tree.root.get_classes() else MAX_CSS_LENGTH
    if sum(map(len, sheets)) > max_length:
        return []
    sheets = [_CSS_COMMENT.sub("", sheet) for sheet in sheets]
    mention_counts = Counter(_CLASS_OR_ID.findall(" ".join(sheets)))
    rules = []
    for sheet in sheets:
        nodes_by_name = {
            name: nodes
            for name in _SIMPLE_SELECTOR_CANDIDATE.findall(sheet)
            if mention_counts[name] == 1 and (nodes := _find_elements(tree, name))
        }
        if not nodes_by_name:  # tinycss2 is slow, so it parses only the sheets that can affect an element.
            continue
        for selector, declarations in _parse_top_level_rules(sheet):
            match = _SIMPLE_SELECTOR.fullmatch(selector)
            if match and match["name"] in nodes_by_name and len(declarations) <= MAX_DECLARATIONS_LENGTH:
                nodes = [node for node in nodes_by_name[match["name"]] if match["tag"] in ("", node.tag)]
                rules.append((declarations, nodes))
    return rules


def _is_screen_sheet(sheet: Node) -> bool:
    return sheet.get("media") in ("", "all", "screen") and not (sheet.parent and sheet.parent.tag == "noscript")


def _parse_top_level_rules(sheet: str) -> list[tuple[str, str]]:
    """Return a (selector, declarations) pair for each selector of each rule outside at-rules."""
    pairs = []
    try:
        for rule in tinycss2.parse_stylesheet(sheet, skip_whitespace=True):
            if rule.type == "qualified-rule":
                # A nested rule styles other elements, or applies only under a condition.
                is_nested = any(token.type == "{} block" for token in rule.content)
                declarations = "" if is_nested else tinycss2.serialize(rule.content)
                pairs += [(selector.strip(), declarations) for selector in tinycss2.serialize(rule.prelude).split(",")]
    except RecursionError, ValueError:  # tinycss2 fails on deeply nested brackets and on very long integers.
        return []
    return pairs


def _find_elements(tree: Tree, class_or_id: str) -> list[Node]:
    name = class_or_id[1:]
    if class_or_id.startswith("."):
        return list(tree.find_by_class(frozenset([name])))
    return [tree.by_id[name]] if name in tree.by_id else []


def apply_text_styles(tree: Tree, rules: list[StyleRule], is_rendered: bool) -> None:
    """Replace inline styles, `rules` and common class names with the equivalent markup."""
    preformatted = list(tree.find_by_class(_PRESERVED_NEWLINE_CLASSES))
    for node in tree.find_by_attribute("style"):
        style = node.get("style")
        if _PRESERVED_NEWLINES.search(style):
            preformatted.append(node)
        if node.tag == "span" and _DISPLAY_BLOCK.search(style):
            _pad_with_spaces(node)
        if "ymbol" in style and _SYMBOL_FONT.search(style):
            _decode_symbol_font(node)
        if node.tag == "b" and _NORMAL_FONT_WEIGHT.search(style):  # Google Docs wraps a whole document in such a `b`.
            node.tag = "span"
        elif node.tag == "span" or ("line-through" in style and not is_rendered):
            _apply_format(node, _get_format_tag(style))
    for node in tree.find_by_tag("font"):
        if node.get("face").lower() == "symbol":
            _decode_symbol_font(node)
    for style, nodes in rules:
        for node in nodes:
            _apply_format(node, _get_format_tag(style))
    for tag, classes in _CLASSES_BY_TAG.items():
        for node in tree.find_by_class(classes):
            _apply_format(node, tag)
    for node in tree.find_by_class(_DISPLAY_BLOCK_CLASSES):
        if node.tag == "span":
            _pad_with_spaces(node)
    _replace_newlines_with_breaks([node for node in preformatted if node.tag != "pre"])
    if is_rendered:  # Last, since it wraps the text nodes that the steps above edit.
        for node in tree.find_by_attribute("style"):
            _apply_computed_style(node, node.get("style"))


@memoize_per_page
def _get_format_tag(style: str) -> str:
    return next((tag for tag, pattern in _STYLE_PATTERN_BY_TAG.items() if pattern.search(style)), "")


def _apply_format(node: Node, tag: str) -> None:
    if tag and node.tag == "span":
        node.tag = tag
    elif tag == "del" and node.tag in _STRIKETHROUGH_BLOCK_TAGS and not _is_wrapped_in(node, tag):
        node.wrap_children(tag)


def _apply_computed_style(node: Node, style: str) -> None:
    """Apply every format that changes the meaning of text. A computed style can be on any element."""
    for tag in ("sup", "sub"):
        if node.tag not in BLOCK_TAGS and _STYLE_PATTERN_BY_TAG[tag].search(style):
            _wrap_content(node, tag)
    if not _STYLE_PATTERN_BY_TAG["del"].search(style):
        return
    if node.tag in _TABLE_STRUCTURE_TAGS or node.get("role") in _TABLE_STRUCTURE_ROLES:
        # Segmentation does not pass formats from a table or row to its cells.
        for descendant in list(node.iter_descendants()):
            if descendant.tag in CELL_TAGS or descendant.get("role") in _CELL_ROLES:
                _wrap_content(descendant, "del")
    elif node.tag in _INLINE_CODE_TAGS:  # A code span cannot contain a format.
        node.wrap_children(node.tag)
        node.tag = "del"
    else:
        _wrap_content(node, "del")


def _wrap_content(node: Node, tag: str) -> None:
    if node.children and node.tag != tag and not _is_wrapped_in(node, tag):
        node.wrap_children(tag)


def _is_wrapped_in(node: Node, tag: str) -> bool:
    return len(node.children) == 1 and any(child.tag == tag for child in node.get_child_elements())


def _decode_symbol_font(node: Node) -> None:
    """Decode up to two characters in the Symbol font, as in Word's "µm". Longer text in that font is a mistake."""
    if len(node.children) == 1 and isinstance(text := node.children[0], str) and len(text.strip()) < 3:
        node.children = [text.translate(_SYMBOL_FONT_TABLE)]


def _pad_with_spaces(node: Node) -> None:
    if node.children:
        node.children = [" ", *node.children, " "]


def _replace_newlines_with_breaks(nodes: list[Node]) -> None:
    line_count = sum(child.count("\n") for node in nodes for child in node.children if isinstance(child, str))
    if line_count > MAX_PREFORMATTED_LINE_COUNT:
        raise Failure(
            "too_large", f"The page has more than {MAX_PREFORMATTED_LINE_COUNT:,} lines of preformatted text."
        )
    line_break = Node("br", {})
    for node in nodes:
        children: list[Node | str] = []
        for child in node.children:
            first_line, *other_lines = child.split("\n") if isinstance(child, str) else [child]
            children.append(first_line)
            for line in other_lines:
                children += [line_break, line]
        node.children = children
