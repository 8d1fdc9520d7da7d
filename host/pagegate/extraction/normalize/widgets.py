"""Convert markup that depends on scripts to static text: tabs, streamed content, controls and obfuscated emails."""

import re

from pagegate.extraction.dom import HEADING_TAGS, Node, Tree, format_single_line, parse_name_set

_TAB_LIST_CLASSES = parse_name_set("tabbed-labels nav-tabs tabs")
_PANEL_CLASSES = parse_name_set("tabbed-block tab-pane")
_PANEL_GROUP_CLASSES = parse_name_set("tabbed-content tab-content blocks")
MAX_TAB_COUNT = 30
MAX_TAB_LABEL_LENGTH = 60

_STREAMED_ID = re.compile(r"(.*)S:([0-9a-f]+)")
MAX_STREAMED_SEGMENT_COUNT, MAX_STREAMED_DEPTH = 200, 180  # Segments past these limits are not moved.

_CONTROL_CLASSES = parse_name_set(
    "headerlink mw-editsection mw-cite-backlink anchorjs-link hash-link material-icons material-icons-outlined "
    "material-symbols-outlined material-symbols-rounded google-symbols copybtn copy-button copy-code-button ttc "
    "crayon-plain-wrap urvanov-syntax-highlighter-plain-wrap twoslash-popup-container ltx_note_mark ltx_tag_note "
    "ltx_note_type bbCodeBlock-expandLink"
)
_PERMALINK_CLASSES = parse_name_set("anchor permalink pilcrow copiable-link")
_PERMALINK_SYMBOLS = ("§", "¶", "#", "")
_COPY_LABEL = re.compile(r"Copy(?: code| to clipboard)?|Copied!?")
_COPY_ACTION = re.compile(r"Copy(?: [a-z]+){0,2} (?:path|link|URL|page|clipboard)|Copy")
_PERMALINK_TEXT = re.compile(r"[\W_]{0,3}|permalink.*|link|anchor|link to this.*", re.I)
MAX_BUTTON_NODE_COUNT = 20

_CLOUDFLARE_EMAIL_CLASSES = parse_name_set("__cf_email__")
_CLOUDFLARE_EMAIL_PATH = "/cdn-cgi/l/email-protection"


def label_tab_panels(tree: Tree) -> None:
    """Move each tab label to the start of its panel, so that the text shows which panel it belongs to."""
    tab_lists = [node for node in tree.find_by_attribute("role") if node.attrs["role"] == "tablist"]
    visited_panels: set[Node] = set()  # Many tab lists can refer to the same panels.
    for tab_list in dict.fromkeys([*tab_lists, *tree.find_by_class(_TAB_LIST_CLASSES)]):
        tabs = [node for node in tab_list.get_child_elements() if node.children]
        if not 1 < len(tabs) <= MAX_TAB_COUNT:
            continue
        panels = _find_referenced_panels(tree, tabs) or _find_following_panels(tab_list)
        if len(set(panels)) != len(tabs) or not visited_panels.isdisjoint(panels):
            continue
        visited_panels.update(panels)
        if _have_distinct_headings(panels):
            continue
        labels = [format_single_line(tab.get_text()) for tab in tabs]
        if all(0 < len(label) <= MAX_TAB_LABEL_LENGTH for label in labels) and all(
            _can_label_panel(panel, tab_list) for panel in panels
        ):
            for tab, label, panel in zip(tabs, labels, panels, strict=True):
                _prepend_label(label, panel)
                tab.clear_element()


def _find_referenced_panels(tree: Tree, tabs: list[Node]) -> list[Node]:
    panels = []
    for tab in tabs:
        targets = (
            node.get("aria-controls") or node.get("data-bs-target") or node.get("href")
            for node in (tab, *tab.get_child_elements()[:1])
        )
        panel = tree.by_id.get(next(filter(None, targets), "").removeprefix("#"))
        if panel is None:
            return []
        panels.append(panel)
    return panels


def _find_following_panels(tab_list: Node) -> list[Node]:
    if (
        tab_list.parent is None
        or len(tab_list.parent.children) > 6 * MAX_TAB_COUNT
        or tab_list not in tab_list.parent.children
    ):
        return []
    siblings = tab_list.parent.get_child_elements()
    following = siblings[siblings.index(tab_list) + 1 :]
    if following and not _is_panel(following[0]):
        if not _PANEL_GROUP_CLASSES.isdisjoint(following[0].get_classes()):
            return following[0].get_child_elements()
        following = following[0].get_child_elements()
    return [node for node in following if _is_panel(node)]


def _have_distinct_headings(panels: list[Node]) -> bool:
    headings = {heading.get_text() for panel in panels if (heading := panel.find(*HEADING_TAGS))}
    return len(headings) == len(panels)


def _is_panel(node: Node) -> bool:
    return node.get("role") == "tabpanel" or not _PANEL_CLASSES.isdisjoint(node.get_classes())


def _can_label_panel(panel: Node, tab_list: Node) -> bool:
    """Return whether `panel` can have a label. The label of an empty panel would seem to belong to the next text."""
    is_disjoint = (
        panel is not tab_list and panel not in tab_list.iter_ancestors() and tab_list not in panel.iter_ancestors()
    )
    return panel.tag in ("div", "section") and is_disjoint and _has_text(panel)


def _has_text(node: Node) -> bool:
    return any(not child.isspace() if isinstance(child, str) else _has_text(child) for child in node.children)


def _prepend_label(label: str, panel: Node) -> None:
    label_node = Node("div", {"role": "tab"}, panel)
    label_node.children.append(label)
    panel.children.insert(0, label_node)


def move_streamed_content(tree: Tree) -> None:
    """Move the hidden segments that React streams at the end of a page into their Suspense boundaries."""
    moved_count = 0
    for node in tree.find_by_attribute("hidden"):
        if not (id_match := _STREAMED_ID.fullmatch(node.get("id")[:100])):
            continue
        node.attrs = {}
        slot = tree.by_id.get(f"{id_match[1]}B:{id_match[2]}") or tree.by_id.get(f"{id_match[1]}P:{id_match[2]}")
        if slot is None or slot.tag != "template" or slot.parent is None or moved_count >= MAX_STREAMED_SEGMENT_COUNT:
            continue
        ancestors = list(slot.iter_ancestors())
        if node in ancestors or len(ancestors) + _compute_height(node) > MAX_STREAMED_DEPTH:
            continue
        if "B:" in slot.get("id"):
            _remove_suspense_fallback(slot, slot.parent.children)
        children = node.children
        node.clear_element()
        slot.replace_with("span", *children)
        moved_count += 1


def _compute_height(node: Node) -> int:
    return 1 + max(map(_compute_height, node.get_child_elements()), default=0)


def _remove_suspense_fallback(slot: Node, siblings: list[Node | str]) -> None:
    start = siblings.index(slot) + 1
    for end in range(start, len(siblings)):
        if isinstance(sibling := siblings[end], Node) and sibling.tag == "suspense-end":
            del siblings[start:end]
            return


def remove_controls(tree: Tree) -> None:
    """Remove scripts, style sheets, copy buttons, permalinks and icon font ligatures."""
    for node in tree.find_by_tag("script", "style", "title", "rustdoc-topbar"):
        node.clear_element()
    for node in tree.find_by_tag("clipboard-copy"):
        if _COPY_LABEL.fullmatch(node.get_text().strip()):
            node.clear_element()
    for node in tree.find_by_class(_CONTROL_CLASSES):
        if node.tag != "a" or _is_permalink(node):
            node.clear_element()
    for node in tree.find_by_class(parse_name_set("hideme")):
        if node.tag == "summary":  # Rustdoc's "Expand description".
            node.clear_element()
    for node in tree.find_by_class(_PERMALINK_CLASSES):
        if node.tag == "a" and node.get("href").startswith("#") and node.get_text().strip() in _PERMALINK_SYMBOLS:
            node.replace_with("span", id=node.get("id"))
    for node in (node for classes, nodes in tree.by_class.items() if "opy" in classes for node in nodes):
        is_small = node.get_descendants_within(MAX_BUTTON_NODE_COUNT) is not None
        if is_small and _COPY_LABEL.fullmatch(node.get_text().strip()) and not _is_code(node):
            node.clear_element()


def remove_permalinks(heading: Node) -> None:
    for link in heading.iter_descendants():
        if link.tag == "a" and "#" in link.get("href"):
            anchor = link.get("id") or link.get("name")
            if _is_permalink(link):
                link.replace_with("span", id=anchor)
            elif link.get("href").startswith("#"):
                link.replace_with("span", *link.children, id=anchor)
        elif link.tag == "button" and _COPY_ACTION.fullmatch(link.get_text().strip()):
            link.clear_element()


def _is_permalink(link: Node) -> bool:
    text, heading = link.get_text().strip(), link.parent
    if not _PERMALINK_TEXT.fullmatch(text):
        return False
    if text in _PERMALINK_SYMBOLS or heading is None or heading.tag not in HEADING_TAGS or len(heading.children) > 3:
        return True
    return text != heading.get_text().strip()  # The whole text of a self-linking heading can be "Link" or "&&".


def _is_code(node: Node) -> bool:
    return node.find("code", "pre") is not None or any(
        ancestor.tag == "code" for ancestor in (node, *node.iter_ancestors(3))
    )


def decode_cloudflare_emails(tree: Tree) -> None:
    """Decode the email addresses that Cloudflare obfuscates, as its script does in a browser."""
    for node in tree.find_by_class(_CLOUDFLARE_EMAIL_CLASSES):
        if email := _decode_email(node.get("data-cfemail")):
            node.replace_with("span", email)
            if node.parent and _CLOUDFLARE_EMAIL_PATH in node.parent.get("href"):
                node.parent.set("href", f"mailto:{email}")


def _decode_email(hex_digits: str) -> str:
    """Decode `hex_digits`, whose first byte is the XOR key for the rest. Return "" if it is malformed."""
    try:
        key, *encoded = bytes.fromhex(hex_digits)
        return format_single_line(bytes(byte ^ key for byte in encoded).decode())
    except ValueError:
        return ""
