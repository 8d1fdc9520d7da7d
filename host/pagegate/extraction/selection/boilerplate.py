"""Classify containers by their tag, role, class and id."""

import re

from pagegate.extraction.dom import HEADING_TAGS, Node, parse_name_set
from pagegate.extraction.memoize import memoize_per_page
from pagegate.extraction.segment import Segments

_WORD = re.compile(r"[A-Z]?[a-z]{2,}|[A-Z]{2,}(?![a-z])")
_LAYOUT_MODIFIER = re.compile(r"[ _-](?:has|no|with|without)[-_]\S*")  # Such as `has-sidebar` or `no-ads`.
_DEFINITE_BOILERPLATE_WORDS = parse_name_set(
    "nav navbar breadcrumb breadcrumbs pager relatedposts recirc trending promo ad ads advert advertisement newsletter "
    "signup cookie consent popup skip outbrain taboola byline sharedaddy"
)
# Boilerplate only with controls and without code or quotations: consider `market-share` or `related-work`.
_ACTION_WORDS = parse_name_set("share sharing social prev edit navigation pagination related subscribe feedback")
# These can also name content: the comments of a thread, the authors of a paper.
_LIKELY_BOILERPLATE_WORDS = _DEFINITE_BOILERPLATE_WORDS | parse_name_set(
    "footer sidebar toc recommended popular sponsor sponsored subscription cta cookies modal comments disqus "
    "respond share author bio meta tags credit buttons actions signature"
)
_CONTROL_TAGS = parse_name_set("a button input form iframe")
_BOILERPLATE_ROLES = parse_name_set("navigation menu menubar toolbar search banner contentinfo tooltip")
_CALLOUT_WORDS = parse_name_set(
    "admonition callout note notecard warning caution danger tip hint important alert sidenote footnote footnotes"
)
_TAB_WORDS = parse_name_set("tabs tabbed tabpanel tablist tab")
_CALLOUT_OR_TAB_WORDS = _CALLOUT_WORDS | _TAB_WORDS
_CONTENT_TAGS = HEADING_TAGS | parse_name_set("pre grid footnote")
_CONSENT_WORDS = parse_name_set("cookie cookies consent gdpr onetrust cookiebot")
_BANNER_WORDS = parse_name_set("banner bar notice popup modal dialog overlay sdk")

_MENU_CLASS = re.compile(r"menu|nav", re.I)
MAX_MENU_LINK_LENGTH = 80


def split_name_words(text: str) -> list[str]:
    """Split class names or ids into lowercase words, in any naming convention."""
    words: list[str] = _WORD.findall(text)
    return words if text.islower() else [word.lower() for word in words]


@memoize_per_page
def _parse_name_words(text: str) -> frozenset[str]:
    return frozenset(split_name_words(_LAYOUT_MODIFIER.sub("", f" {text}")))


@memoize_per_page
def _get_name_words(node: Node) -> frozenset[str]:
    attrs = node.attrs
    classes = attrs.get("class", "")[:200]
    if "id" not in attrs and "role" not in attrs:
        return _parse_name_words(classes)
    # A section id is derived from its heading, so it can be "cookies" or "related-work".
    has_heading_id = node.tag in ("section", "dt") or node.tag in HEADING_TAGS or "section" in classes
    return _parse_name_words(f"{classes} {'' if has_heading_id else node.get('id')[:60]} {node.get('role')[:30]}")


def is_definite_boilerplate(node: Node) -> bool:
    """Return whether `node` is almost certainly boilerplate, so that a drop rule can override its score."""
    if node.tag == "footer":  # Except for the attribution of a quotation, and footnotes.
        is_attribution = node.parent is not None and node.parent.tag in ("blockquote", "figure")
        return not is_attribution and _get_name_words(node).isdisjoint(_CALLOUT_WORDS)
    if node.tag in _CONTENT_TAGS or not node.attrs:
        return node.tag == "nav"
    words = _get_name_words(node)
    if not words.isdisjoint(_TAB_WORDS) or "hoc" in words:  # As in `ad-hoc`.
        return False
    if node.tag == "nav" or node.get("role") in _BOILERPLATE_ROLES or not words.isdisjoint(_DEFINITE_BOILERPLATE_WORDS):
        return True
    return not words.isdisjoint(_ACTION_WORDS) and _has_only_controls(node)


def _has_only_controls(node: Node) -> bool:
    tags = {descendant.tag for descendant in node.iter_descendants()}
    return not tags.isdisjoint(_CONTROL_TAGS) and tags.isdisjoint(("pre", "code", "blockquote"))


def is_likely_boilerplate(node: Node) -> bool:
    """Return whether `node` is probably boilerplate, so that keep rules must not override its score."""
    if is_definite_boilerplate(node) or is_overlay(node):
        return True
    words = _get_name_words(node)
    if node.tag in _CONTENT_TAGS or not words.isdisjoint(_CALLOUT_OR_TAB_WORDS):
        return False
    if "menu" in words and _has_only_controls(node):  # A restaurant menu has no controls.
        return True
    if node.tag == "aside":
        return (
            not any(ancestor.tag in ("main", "article") for ancestor in node.iter_ancestors(2))
            or bool(node.find("form") or (node.find("ul") and node.find("a")))
            or not words.isdisjoint(_LIKELY_BOILERPLATE_WORDS)
        )
    return (node.tag == "form" and not node.find("h1")) or not words.isdisjoint(_LIKELY_BOILERPLATE_WORDS)


def is_callout_or_tabs(node: Node) -> bool:
    return node.tag == "details" or not _get_name_words(node).isdisjoint(_CALLOUT_OR_TAB_WORDS)


def is_faq(node: Node) -> bool:
    return "faq" in (node.get("class")[:200] + node.get("id")[:60]).lower()


def is_overlay(node: Node) -> bool:
    if (
        node.attrs.get("role") in ("dialog", "alertdialog")
        or node.attrs.get("aria-modal") == "true"
        or node.tag == "dialog"
    ):
        return True
    words = _get_name_words(node)
    return not words.isdisjoint(_CONSENT_WORDS) and not words.isdisjoint(_BANNER_WORDS)


def find_menu_link_indexes(segments: Segments) -> set[int]:
    """Return the indexes of navigation links. They are a third of all blocks, and are dropped without scoring."""
    indexes: set[int] = set()
    blocks, visited_end = segments.blocks, 0
    for container in segments.containers:
        if container.start < visited_end:
            continue
        tag = container.node.tag
        if tag in ("main", "article"):
            visited_end = container.end
        elif tag in ("nav", "footer") or (tag == "ul" and _MENU_CLASS.search(container.node.get("class")[:200])):
            visited_end = container.end
            for index in range(container.start, container.end):
                block = blocks[index]
                if len(block.text) < MAX_MENU_LINK_LENGTH and block.link_length + block.control_length >= 0.8 * len(
                    block.text
                ):
                    indexes.add(index)
    return indexes
