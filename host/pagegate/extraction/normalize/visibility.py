"""Remove hidden elements, as far as that is possible without a browser. Content that a user can reveal stays."""

import re
from collections.abc import Iterator

from pagegate.extraction.dom import CELL_TAGS, HEADING_TAGS, Node, Tree, parse_name_set
from pagegate.extraction.memoize import memoize_per_page
from pagegate.extraction.normalize.css import StyleRule
from pagegate.extraction.parser import find_implicitly_closed_tags

_HIDING_STYLE = re.compile(
    r"(?:^|;)(?:display:none|(?:content-)?visibility:(?:hidden|collapse)"
    r"|(?:(?:margin-)?left|right|top|text-indent):-(?:\d{4}|\d{3}r?em)"
    r"|clip:rect\([01](?:px)?,?[01]|clip-path:inset\((?:50|100)%)"
)
_TRANSPARENT = re.compile(r"(?:^|;)(?:opacity:0(?:\.0+)?|color:(?:transparent|rgba\([\d,]{5,11},0\)))(?:[;!]|$)")
_ZERO_FONT_SIZE = re.compile(r"(?:^|;)font-size:(?:0(?:\.0+)?[a-z%]*|1px)(?:[;!]|$)")
_ZERO_SIZE = re.compile(r"(?:^|;)(?:max-)?(?:height|width):[01](?:px)?(?:[;!]|$)")
_COLOR_ALIASES = frozendict({"white": "#fff", "#ffffff": "#fff", "black": "#000", "#000000": "#000"})
_HIDING_VALUE = re.compile(r": ?(?:none|hidden|collapse|-\d{3}|rect|inset|0|1px|transparent|rgba)|background")
_VISIBILITY_VISIBLE = re.compile(r"visibility: ?visible")
MAX_STYLE_LENGTH = 4000
_NON_DIGITS = re.compile(r"\D+")
_DECIMAL = re.compile(r"\d[.,]\d\d(?!\d)")
MAX_PRICE_LENGTH = 40
MAX_LABELED_CELL_NODE_COUNT = 20

_SCREEN_READER_CLASSES = parse_name_set(
    "sr-only visually-hidden visuallyhidden screen-reader-text screen-reader-only screenreader-only show-for-sr "
    "u-visually-hidden element-invisible a-offscreen assistive-text visuallyHidden"
)
_HIDING_CLASSES = parse_name_set("hidden hide d-none is-hidden u-hidden invisible w-condition-invisible")
_RESPONSIVE_DISPLAY_CLASS = re.compile(
    r"(?:\b(?:sm|md|lg|2?xl|tablet|desktop)\w{0,5}|\bmin-\[\w{1,9}\]):!?(?:block|flex|grid|inline|table|contents|visible|not-sr)"
    r"|d-x?\w\w-[bfgit]"
)
_VISIBLE_DISPLAY = re.compile(r"display: ?(?:block|flex|grid|inline|table)")
_FRACTION_SYMBOLS = ("+", "/")  # Wikipedia hides these, and without them 2¾ would read 23⁄4.

_WIDGET_NAME = re.compile(
    r"(?<![a-z])tab(?:s|bed|panel|pane|content|item)?(?![a-z])|accordion|collaps|faq|answer|spoiler|expand|toggle"
    r"|disclosure|(?:read|show|see)[-_]?more|code-?group|full[-_]?(?:text|description|content)|slider|carousel"
)
_PANEL_NAME = re.compile(r"pane|body|answer|(?<!tab-)content", re.I)
_SHOW_MORE_TEXT = re.compile(r"(?:read|show|see|view) (?:more|all|full)", re.I)
_CONTROL_ATTRIBUTES = ("aria-controls", "data-target", "data-bs-target")
_PANEL_TAGS = parse_name_set("div section pre dd ul ol")
_CONTENT_TAGS = parse_name_set("h1 h2 h3 p li td article main")
_NON_CONTENT_TAGS = parse_name_set("script style template title nav footer")
MIN_PAGE_TEXT_LENGTH = 300


def remove_hidden_elements(tree: Tree, rules: list[StyleRule]) -> None:
    """Remove what attributes, inline styles, class names and `rules` mark as hidden. Not for rendered HTML."""
    for template in tree.find_by_tag("template"):
        if "shadowrootmode" in template.attrs or "shadowroot" in template.attrs:
            template.tag = "span"
        else:
            template.clear_element()
    candidates = list(_iter_hidden_elements(tree, rules))
    tree.implicitly_closed_tags = find_implicitly_closed_tags(
        [*candidates, *tree.find_by_class(_SCREEN_READER_CLASSES)]
    )
    hidden = {node for node in candidates if node.children or node.tag in ("img", "input", "td", "th")}
    for node in hidden - _find_revealable_elements(tree, hidden):
        _remove_hidden_element(node)
    for node in tree.find_by_class(_SCREEN_READER_CLASSES):
        is_needed = _is_cell_label(node) or (len(node.children) == 1 and node.children[0] in _FRACTION_SYMBOLS)
        if not is_needed and not _RESPONSIVE_DISPLAY_CLASS.search(node.get("class")):
            (_find_visual_price(node) or node).clear_element()


def remove_rendered_duplicates(tree: Tree) -> None:
    """Remove fallback content and repeated prices from rendered HTML, without deciding visibility again.

    The content script has omitted what the browser did not display, so a class such as `hide` or `sr-only` is no
    evidence here. Screen-reader text can still arrive, for example from a collapsed panel.
    """
    for node in tree.find_by_tag("template", "noscript"):
        node.clear_element()
    for label in tree.find_by_class(_SCREEN_READER_CLASSES):
        if visual_price := _find_visual_price(label):
            visual_price.clear_element()


def _remove_hidden_element(node: Node) -> None:
    """Remove `node`. With `visibility: hidden`, a cell keeps its column and descendants can be visible again."""
    style = node.get("style")
    if "visibility" not in style or "hidden" in node.attrs or _is_hiding_style(style.replace("visibility", ""), node):
        node.remove()
    elif "fixed" in style:  # It only positions a floating widget.
        node.clear_element()
    else:
        node.replace_with("span", *_iter_visible_descendants(node))


def _iter_visible_descendants(node: Node) -> Iterator[Node]:
    for child in node.get_child_elements():
        if _VISIBILITY_VISIBLE.search(child.get("style")):
            yield child
        elif "hidden" not in child.attrs and "none" not in child.get("style"):
            yield from _iter_visible_descendants(child)


def _find_visual_price(label: Node) -> Node | None:
    """Return the `aria-hidden` sibling that shows the price in `label` without a decimal point, as in $12⁹⁹."""
    if label.parent is None or len(label.parent.children) > 5:
        return None
    siblings = [node for node in label.parent.get_child_elements() if node is not label]
    if len(siblings) != 1 or siblings[0].get("aria-hidden") != "true":
        return None
    label_text, visual_text = label.get_text().strip(), siblings[0].get_text().strip()
    if len(label_text) > MAX_PRICE_LENGTH or not _DECIMAL.search(label_text) or _DECIMAL.search(visual_text):
        return None
    return siblings[0] if _NON_DIGITS.sub("", visual_text) == _NON_DIGITS.sub("", label_text) else None


def _iter_hidden_elements(tree: Tree, rules: list[StyleRule]) -> Iterator[Node]:
    yield from (node for node in tree.find_by_attribute("hidden") if node.get("hidden") != "until-found")
    yield from (node for node in tree.find_by_attribute("style") if _is_hiding_style(node.get("style"), node))
    yield from (node for node in tree.find_by_class(_HIDING_CLASSES) if not _is_hiding_class_overridden(node))
    yield from (node for node in tree.find_by_tag("dialog") if "open" not in node.attrs)
    yield from tree.find_by_tag("noscript")
    for style, nodes in rules:
        hidden = [node for node in nodes if _is_hiding_style(style, node) and "display" not in node.get("style")]
        if not any(node.find("h1") for node in hidden):  # Otherwise the rule only hides the page while it loads.
            yield from hidden


def _is_hiding_class_overridden(node: Node) -> bool:
    return bool(_RESPONSIVE_DISPLAY_CLASS.search(node.get("class")) or _VISIBLE_DISPLAY.search(node.get("style")))


@memoize_per_page
def _normalize_candidate_style(style: str) -> str:
    style = "".join(style.lower().split())
    return style if _HIDING_VALUE.search(style) else ""


def _is_hiding_style(style: str, node: Node) -> bool:
    if not (style := _normalize_candidate_style(style[:MAX_STYLE_LENGTH])):
        return False
    if _HIDING_STYLE.search(style):
        return True
    if _TRANSPARENT.search(style):  # Hidden, unless it will fade in or is filled with a gradient.
        is_animated = any(keyword in style for keyword in ("transform", "transition", "animation", "background"))
        is_scripted = any(name.startswith("data-") for name in node.attrs) or node.find("div", "section") is not None
        return not is_animated and not is_scripted
    if _ZERO_FONT_SIZE.search(style):  # Layouts set this on a wrapper, and set a font size again on its children.
        return not any("style" in child.attrs or "class" in child.attrs for child in node.get_child_elements())
    if "overflow:hidden" in style and "padding" not in style and _ZERO_SIZE.search(style):
        return True
    return "background" in style and not node.get_child_elements() and _is_text_background_color(style)


@memoize_per_page
def _is_text_background_color(style: str) -> bool:
    """Return whether `style` gives the text the color of its background."""
    declarations = dict(declaration.partition(":")[::2] for declaration in style.split(";"))
    values = (declarations.get("color", ""), declarations.get("background-color") or declarations.get("background", ""))
    text_color, background_color = (_COLOR_ALIASES.get(value, value) for value in values)
    return text_color == background_color and text_color not in ("", "inherit", "initial", "unset")


def _is_cell_label(node: Node) -> bool:
    """Return whether `node` is a table header or the only text of a cell, such as the "Yes" for a check mark."""
    if node.tag in ("thead", "tr", "th", "td"):
        return True
    cell = next((ancestor for ancestor in node.iter_ancestors(3) if ancestor.tag in CELL_TAGS), None)
    if cell is None or cell.get_descendants_within(MAX_LABELED_CELL_NODE_COUNT) is None:
        return False
    return len(text := node.get_text().strip()) < 30 and cell.get_text().strip() == text


def _find_revealable_elements(tree: Tree, hidden: set[Node]) -> set[Node]:
    """Return the elements of `hidden` that a user can reveal (tabs, accordions), or that wrap the loading page."""
    if not hidden:
        return set()
    controlled_ids = {
        target.lstrip("#")
        for name in _CONTROL_ATTRIBUTES
        for node in tree.find_by_attribute(name)
        for target in node.get(name).split()
    }
    revealable = {node for node in hidden if node.get("id") in controlled_ids or _has_widget_name(node)}
    for parent in {node.parent for node in hidden - revealable if node.parent}:
        revealable.update(_find_unnamed_panels(parent, hidden))
    revealable = {
        node
        for node in revealable
        if node.tag not in ("dialog", "noscript") and node.get("role") not in ("dialog", "tooltip")
    }
    return revealable | _find_hidden_page_wrappers(tree, hidden - revealable)


def _has_widget_name(node: Node) -> bool:
    names = [
        value[:200] for name, value in node.attrs.items() if name in ("class", "id", "role") or name.startswith("data-")
    ]
    return _matches_widget_name(" ".join(names)[:300].lower())


@memoize_per_page
def _matches_widget_name(names: str) -> bool:
    return bool(_WIDGET_NAME.search(names))


def _find_unnamed_panels(parent: Node, hidden: set[Node]) -> list[Node]:
    """Return the hidden children of `parent` that follow a toggle, precede a "show more" link or are in a widget."""
    siblings = parent.get_child_elements()
    is_in_widget = _has_widget_name(parent) and not _PANEL_NAME.search(parent.get("class") + parent.get("role"))
    panels = []
    for index, node in enumerate(siblings):
        if node not in hidden:
            continue
        previous, following = (
            siblings[index - 1] if index else None,
            siblings[index + 1] if index + 1 < len(siblings) else None,
        )
        is_panel = node.tag in _PANEL_TAGS and (is_in_widget or (previous is not None and _is_panel_toggle(previous)))
        if is_panel or (
            following is not None and following.tag in ("a", "button") and _SHOW_MORE_TEXT.search(following.get_text())
        ):
            panels.append(node)
    return panels


def _is_panel_toggle(node: Node) -> bool:
    for _ in range(3):
        if node.tag == "button" or "aria-expanded" in node.attrs or node.get("role") == "button":
            return node.get("type") != "submit"
        if (node.tag in HEADING_TAGS or node.tag == "dt") and node.get_text().rstrip().endswith(("?", "？")):
            return True
        if not 0 < len(node.children) < 6 or not (children := node.get_child_elements()):
            break
        node = children[0]
    return False


def _find_hidden_page_wrappers(tree: Tree, hidden: set[Node]) -> set[Node]:
    """Return the elements of `hidden` that contain the only `main`, or far more text than is visible."""
    main_elements, headlines = (list(tree.find_by_tag(tag)) for tag in ("main", "h1"))
    wrappers = (
        hidden.intersection([main_elements[0], *main_elements[0].iter_ancestors()])
        if len(main_elements) == 1
        else set()
    )
    ancestor_sets = [set(node.iter_ancestors()) for node in headlines[:5]]
    headline_ancestors = (
        set().union(*ancestor_sets) if all(not hidden.isdisjoint(ancestors) for ancestors in ancestor_sets) else set()
    )
    hidden = hidden - wrappers
    text_lengths = {node: _measure_visible_text(node, hidden, float("inf")) for node in hidden}
    if (max_hidden_length := max(text_lengths.values(), default=0)) > MIN_PAGE_TEXT_LENGTH // 2:
        visible_length = _measure_visible_text(tree.root, hidden, max_hidden_length)
        for node, hidden_length in text_lengths.items():
            if node in headline_ancestors:
                is_page = hidden_length > visible_length
            else:
                is_page = (
                    visible_length < MIN_PAGE_TEXT_LENGTH
                    and hidden_length > max(MIN_PAGE_TEXT_LENGTH, 3 * visible_length)
                    and _has_content_elements(node)
                )
            if is_page:
                wrappers.update(hidden.intersection([node, *node.iter_ancestors()]))
    return wrappers


def _measure_visible_text(node: Node, hidden: set[Node], limit: float) -> int:
    total = 0
    for child in node.children:
        if isinstance(child, str):
            total += len(child.strip())
        elif child not in hidden and child.tag not in _NON_CONTENT_TAGS:
            total += _measure_visible_text(child, hidden, limit - total)
        if total >= limit:
            break
    return total


def _has_content_elements(node: Node) -> bool:
    return sum(descendant.tag in _CONTENT_TAGS for descendant in node.iter_descendants()) > 1
