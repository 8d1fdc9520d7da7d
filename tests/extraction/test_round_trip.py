"""A CommonMark parser must recover exactly the page's text and structure from the Markdown."""

import html

import lxml.html
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from pagegate import extract

RENDERER = MarkdownIt("commonmark").enable(["table", "strikethrough"])
FORMAT_BY_TAG = {"strong": "strong", "em": "em", "s": "del", "del": "del", "code": "code", "a": "a"}
STRUCTURE_TAGS = {"h2", "h3", "ul", "ol", "li", "blockquote", "pre", "table", "tr", "td", "th"}

SYNTAX_FRAGMENTS = [
    *"\\`*_~<>&[]()!#-+=|:.\"'$",
    " ",
    " ",
    "a",
    "word",
    "1",
    "1.",
    "é",
    "潮",
    "&amp;",
    "<b>",
    "```",
    "---",
    "](x)",
]
texts = st.lists(st.sampled_from(SYNTAX_FRAGMENTS), min_size=1, max_size=5).map(
    lambda parts: html.escape("".join(parts))
)


def wrap_in_tag(tag, inner, attributes=""):
    return inner.map(lambda content: f"<{tag}{attributes}>{content}</{tag}>")


def concatenate(items, max_count=3):
    return st.lists(items, min_size=1, max_size=max_count).map("".join)


def wrap_in_format(inner):
    return st.one_of([wrap_in_tag(tag, concatenate(inner)) for tag in ("strong", "em", "del", "span")])


def wrap_in_list_or_quotation(inner):
    """Markdown cannot tell two lists in a row from one, so a paragraph follows each."""
    items = concatenate(wrap_in_tag("li", concatenate(inner, 2)))
    lists = wrap_in_tag("ul", items) | wrap_in_tag("ol", items)
    return wrap_in_tag("blockquote", concatenate(inner)) | lists.map(lambda content: content + "<p>x</p>")


formatted = st.recursive(texts | wrap_in_tag("code", texts), wrap_in_format, max_leaves=4)
link = wrap_in_tag("a", formatted, ' href="https://t.example/a_(b)"')
line = concatenate(formatted | link, 4).filter(
    lambda content: lxml.html.fromstring(f"<p>{content}</p>").text_content().strip()
)
rows = {
    tag: wrap_in_tag("tr", st.tuples(wrap_in_tag(tag, line), wrap_in_tag(tag, line)).map("".join))
    for tag in ("th", "td")
}
leaf = st.one_of(
    wrap_in_tag("p", st.lists(line, min_size=1, max_size=2).map("<br>".join)),
    wrap_in_tag("h2", line),
    wrap_in_tag("pre", st.lists(texts, min_size=1, max_size=3).map(lambda lines: "\n".join(["x", *lines]))),
    wrap_in_tag("table", st.tuples(rows["th"], concatenate(rows["td"], 2)).map("".join)),
)
blocks = st.recursive(leaf, wrap_in_list_or_quotation, max_leaves=4)


def parse_structure(markup):
    """Return the words of `markup`, and the enclosing structure and formats of each character."""
    text, character_contexts = [], []

    def append_text(content, structure, formats):
        text.append(content or "")
        for character in "".join((content or "").split()):
            # Headings are already bold, and punctuation can move out of emphasis so that its delimiter parses.
            visible_formats = formats if character.isalnum() else formats & {"a", "code"}
            tags = [tag for tag, _ in structure]
            character_contexts.append(
                (
                    character,
                    structure,
                    set() if "pre" in tags else visible_formats - {"strong"} if "h2" in tags else visible_formats,
                )
            )

    def visit_element(element, structure, formats):
        separator = "" if element.tag in FORMAT_BY_TAG or element.tag == "span" else " "
        assert element.tag in {*FORMAT_BY_TAG, *STRUCTURE_TAGS, "p", "br", "span", "div", "thead", "tbody"}
        if element.tag in STRUCTURE_TAGS:
            index = len(list(element.itersiblings(preceding=True))) if element.tag in ("li", "td", "th") else 0
            structure = (*structure, (element.tag, index))
        formats = formats | {FORMAT_BY_TAG[element.tag]} if element.tag in FORMAT_BY_TAG else formats
        text.append(separator)
        append_text(element.text, structure, formats)
        for child in element:
            visit_element(child, structure, formats)
            append_text(child.tail, structure, formats)
        text.append(separator)

    visit_element(lxml.html.fromstring(f"<div>{markup}</div>"), (), frozenset())
    return "".join(text).split(), character_contexts


@pytest.mark.slow
@settings(derandomize=True, max_examples=200, deadline=None, database=None)
@given(concatenate(blocks))
def test_markdown_round_trips_to_equivalent_html(page):
    markdown = extract(page, full_page=True).markdown
    assert parse_structure(RENDERER.render(markdown)) == parse_structure(page), markdown
