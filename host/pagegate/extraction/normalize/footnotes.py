"""Pair each footnote reference with its note, for the markup of all common generators."""

import re
from itertools import pairwise

from pagegate.extraction.dom import HEADING_TAGS, Node, Tree

_REFERENCE_TEXT = re.compile(r"[\[(]?\s*((?:note |nb )?\d{1,4}|[a-z]|[*†‡§]{1,3})\s*[\])]?")
_REFERENCE_NAME = re.compile(r"footnote|noteref|fnref|fn-ref|fnanchor|cite.?ref|_(?:ftn|edn)ref|ftnt_ref", re.I)
_BACKLINK_TEXT = re.compile(r"[↩↑^⤴↵⏎\ufe0e\ufe0f\s\d]*|back|return", re.I)
_NOTE_TAGS = ("li", "p", "div", "aside", "dd")
_NUMBER_TAGS = HEADING_TAGS | {"dt"}
_TABLE_TAGS = ("table", "tbody", "tr", "td")
MAX_NOTE_NODE_COUNT = 400  # A larger link target is a section, not a note.


def normalize_footnotes(tree: Tree, url: str | None = None) -> None:
    # Some generators, and browsers that save a page, put the page URL before each fragment.
    fragment_prefixes = ("#", f"{(url or '').partition('#')[0]}#")
    references = [
        (link, label)
        for link in tree.find_by_tag("a")
        if link.attrs.get("href", "").startswith(fragment_prefixes) and (label := _get_reference_label(link))
    ]
    if not references:
        return
    for table in tree.find_by_tag("table"):
        if "footnote" in table.get_classes():  # Docutils lays each note out as a table.
            for node in (table, *table.iter_descendants()):
                if node.tag in _TABLE_TAGS:
                    node.tag = "div" if node is table else "span"
    targets = {link.get("name"): link for link in tree.find_by_tag("a")} | tree.by_id
    targets |= _find_notes_after_number_headings(references, targets)
    labels: dict[Node, str] = {}
    used_labels: set[str] = set()
    for link, label in references:
        if link.tag != "a":  # A backlink that has been removed.
            continue
        superscript = link.parent if link.parent and link.parent.tag == "sup" else None
        note = _find_note(targets.get(link.get("href").partition("#")[2]), link)
        if note is None:
            link.replace_with("span" if superscript else "sup", label, id=link.get("id"))
            continue
        if note not in labels:
            # Two series of notes, or two articles, can both start at 1.
            labels[note] = (
                label.replace(" ", "-") if label[0].isalnum() and label not in used_labels else f"n{len(labels) + 1}"
            )
            used_labels.add(label)
            _convert_to_footnote(note, labels[note], label, fragment_prefixes)
        link.replace_with("footnote-ref", label=labels[note], id=link.get("id"))


def _get_reference_label(link: Node) -> str:
    parent = link.parent
    if parent is None or len(link.children) > 5:
        return ""
    name_match = _REFERENCE_NAME.search(
        f"{link.get('class')} {link.get('role')} {link.get('id')} {link.get('rel')} {link.get('name')}"
    )
    if name_match or parent.tag == "sup" or any(child.tag == "sup" for child in link.get_child_elements()):
        text_match = _REFERENCE_TEXT.fullmatch(link.get_text().strip()[:20])
        return text_match[1] if text_match else ""
    return ""


def _find_notes_after_number_headings(references: list[tuple[Node, str]], targets: dict[str, Node]) -> dict[str, Node]:
    """Return notes by fragment where the target holds only the number, as in Texinfo and older Sphinx."""
    fragment_by_heading: dict[Node, str] = {}
    for link, label in references:
        fragment = link.get("href").partition("#")[2]
        if target := targets.get(fragment):
            heading = next((node for node in (target, *target.iter_ancestors(1)) if node.tag in _NUMBER_TAGS), None)
            if (
                heading
                and heading.get_descendants_within(10) is not None
                and heading.get_text().strip("[]() \n") == label
            ):
                fragment_by_heading[heading] = fragment
    notes = {}
    for parent in {heading.parent for heading in fragment_by_heading if heading.parent}:
        for heading, note in pairwise(parent.get_child_elements()):
            if heading in fragment_by_heading and note.tag in _NOTE_TAGS:
                notes[fragment_by_heading[heading]] = note
                heading.clear_element()
    return notes


def _find_note(target: Node | None, link: Node) -> Node | None:
    if target is None or not target.tag:
        return None
    if target.tag == "footnote":
        return target
    note = target
    for ancestor in target.iter_ancestors(2):  # The target can be only the number at the start of the note.
        if note.tag in _NOTE_TAGS or note.tag in HEADING_TAGS:
            break
        if note not in ancestor.children[:2] or any(
            isinstance(child, Node) and child.tag == "br" for child in ancestor.children[:MAX_NOTE_NODE_COUNT]
        ):
            return None
        note = ancestor
    is_too_large = note.get_descendants_within(MAX_NOTE_NODE_COUNT) is None
    if note.tag not in _NOTE_TAGS or is_too_large or note in link.iter_ancestors() or not note.get_text().strip():
        return None
    return note


def _convert_to_footnote(note: Node, label: str, displayed_label: str, fragment_prefixes: tuple[str, str]) -> None:
    starts_with_element = not (note.children and isinstance(note.children[0], str) and note.children[0].strip())
    for index, node in enumerate(list(note.iter_descendants())):
        is_backlink = (
            node.tag == "a" and node.get("href").startswith(fragment_prefixes) and node.get("role") != "doc-noteref"
        )
        text = node.get_text().strip()
        is_note_number = (
            starts_with_element and index < 2 and node.tag != "p" and text.strip("[]().: ") == displayed_label
        )
        is_note_number = is_note_number or (
            is_backlink and "backref" in node.get("class") and text == f"[{displayed_label}]"
        )
        if is_note_number or (
            is_backlink and _BACKLINK_TEXT.fullmatch(text) and (not text.isdigit() or "back" in node.get("role"))
        ):
            node.replace_with("span", id=node.get("id") or node.get("name"))
    note.tag = "footnote"
    note.set("label", label)
