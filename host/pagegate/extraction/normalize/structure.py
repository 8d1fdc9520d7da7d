"""Replace ARIA roles with the equivalent tags, and add the punctuation that CSS would generate."""

from pagegate.extraction.dom import HEADING_TAGS, Node, Tree, format_single_line, parse_name_set
from pagegate.extraction.normalize.widgets import remove_permalinks

_TAG_BY_ROLE = frozendict({
    "table": "table", "grid": "table", "row": "tr", "cell": "td", "gridcell": "td", "columnheader": "th",
    "rowheader": "th", "paragraph": "p",
})  # fmt: skip
MAX_HEADING_LENGTH = 200
_SIDENOTE_CLASSES = parse_name_set("sidenote marginnote ltx_note_content tooltiptext tooltip-text")
_CENTS_CLASSES = parse_name_set("cents price-cents price-fraction price-decimal a-price-fraction")
MAX_PRICE_NODE_COUNT = 20


def normalize_structure(tree: Tree) -> None:
    for node in tree.find_by_attribute("role"):
        if node.tag in ("div", "span", "p"):
            _apply_role(node)
    for heading in tree.find_by_tag(*HEADING_TAGS):
        remove_permalinks(heading)
        _join_heading_lines(heading)
    for node in tree.find_by_class(_CENTS_CLASSES):
        _superscript_cents(node)
    has_delimiters = any(tree.find_by_class(parse_name_set("classifier-delimiter")))
    for node in tree.find_by_class(parse_name_set("classifier")):  # A parameter type in Sphinx.
        if node.parent and node.parent.tag == "dt" and not has_delimiters:
            node.children = [": ", *node.children]
    for node in tree.find_by_tag("cite"):
        if node.find_ancestor_if_first("blockquote"):  # The author of a forum quotation.
            node.children.append(" ")
    for frame in tree.find_by_tag("frame"):  # A frameset has no text, so link to its frames.
        frame.replace_with("p", link := Node("a", {"href": frame.get("src")}))
        link.children.append(format_single_line(link.get("href")))
    for node in tree.find_by_tag("rt"):
        node.children = ["(", *node.children, ")"]
    for node in tree.find_by_class(_SIDENOTE_CLASSES):
        if node.tag == "span" and node.children:
            node.children = [" (", *node.children, ")"]
    for node in tree.find_by_tag("q"):
        node.children = ["“", *node.children, "”"]


def _apply_role(node: Node) -> None:
    role = node.get("role")
    if role == "heading":
        node.tag = f"h{node.get('aria-level')}" if f"h{node.get('aria-level')}" in HEADING_TAGS else "h2"
    elif role in _TAG_BY_ROLE:
        node.tag = _TAG_BY_ROLE[role]


def _join_heading_lines(heading: Node) -> None:
    """Make the blocks in a short heading inline, so that it stays one heading."""
    parts = [node for node in heading.iter_descendants() if node.tag in ("div", "p")]
    if parts and len(heading.get_text()) < MAX_HEADING_LENGTH:
        for part in parts:
            part.tag, part.children = "span", [" ", *part.children, " "]


def _superscript_cents(node: Node) -> None:
    """Mark cents that follow the units without a decimal point as superscript, or $12⁹⁹ would read $1299."""
    if node.tag != "span" or node.parent is None or node.parent.get_descendants_within(MAX_PRICE_NODE_COUNT) is None:
        return
    cents = node.get_text().strip()
    if len(cents) == 2 and cents.isdecimal() and node.parent.get_text().rpartition(cents)[0][-1:].isdecimal():
        node.tag = "sup"
