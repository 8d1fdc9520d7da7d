"""Malformed, huge or deeply nested input yields all of its text, or raises `too_large`."""

import gc
import re
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pagegate import Failure, extract
from pagegate.extraction import convert, parser
from pagegate.extraction.dom import Node
from pagegate.system.runtime import defer_cleanup

WRAPPERS = ["<div>", "<span>", "<b><i>", "<ul><li>", "<blockquote>", "<table><tr><td>", "<a href=/x><div>", "<h2><div>"]


@pytest.mark.parametrize("wrapper", [*WRAPPERS, "<table><tr><th>a<th>b<tr><td>c<td>", "<pre><div>", "<font>"])
def test_deep_nesting_preserves_all_text(wrapper):
    html = "".join(f"{wrapper}w{index} " for index in range(2500))
    markdown = extract(html, full_page=True).markdown
    assert re.findall(r"w\d+", markdown) == [f"w{index}" for index in range(2500)]
    assert len(markdown) < 100 * 2500


def test_hidden_text_stays_hidden_at_any_depth():
    assert (
        extract("<blockquote>" * 400 + "<p hidden>x</p><script>x</script>a", full_page=True).markdown.strip("> ") == "a"
    )


@pytest.mark.parametrize(
    "html",
    [
        "<html><body>a</body></html><p>b",
        "<title>t</title><main><p>a<p>b</main>",
        "<div>a</body><p>b",
        '<p>a<p>b<a href="cut off',
        "<p>a<svg><path><p>b",
        "<p>a\0<p>b",
    ],
)
def test_malformed_markup_preserves_all_text(html):
    assert extract(html).markdown == "a\n\nb"


def test_text_that_looks_like_an_end_tag_is_unchanged():
    assert extract("<xmp></nav></xmp>").markdown == "```\n</nav>\n```"


def test_huge_spans_do_not_multiply_the_table():
    html = "<table><tr><th>a<th>b" + '<tr><td colspan="1000" rowspan="60000">c<td>d' * 2000
    assert extract(html).markdown.splitlines()[2:] == ["| c | d |"] * 2000


def test_long_character_runs_are_preserved():
    attributes = " ".join(f"a{index}=1" for index in range(50_000))
    for run in ("-", "#", "$a ", "\\( ", "[a", "é"):
        markdown = extract(f"<p {attributes if run == '-' else ''}>{run * 50_000}end{' ' * 200_000}").markdown
        assert markdown.replace("\\", "") == f"{run * 50_000}end".replace("\\", "")


@pytest.mark.parametrize(
    ("limit", "value", "message"),
    [
        ("MAX_ELEMENT_COUNT", 50, "50 elements"),
        ("MAX_DEPTH_TIMES_LENGTH", 5000, "too deep"),
        ("MAX_MARKUP_CHAR_COUNT", 99, "99 tags"),
    ],
)
def test_input_over_limit_raises_too_large(monkeypatch, limit, value, message):
    monkeypatch.setattr(parser, limit, value)
    with pytest.raises(Failure, match=message) as failure:
        extract("<div>" * 100)
    assert failure.value.code == "too_large"
    assert gc.isenabled()


def test_too_many_preformatted_lines_raise_failure():
    with pytest.raises(Failure, match="1,000,000 lines"):
        extract('<div style="white-space:pre-wrap">' + "a\n" * 1_000_001)


REPEAT_COUNT = 30_000
# At this size, a quadratic algorithm would exceed the test timeout.
REPETITIVE_PAGES = {
    "percent signs in a formula": (f"<script type=math/tex>{'%' * 10 * REPEAT_COUNT}</script>", "%", 10 * REPEAT_COUNT),
    "labels in one cell": ("<table><tr><td>x<div>" + "<span class=sr-only>q</span>" * REPEAT_COUNT, "q", 0),
    "tab lists for the same panels": (
        "<div role=tablist><a href=#a>q</a><a href=#b>r</a></div>" * 5000
        + f"<div id=b>y</div><div id=a>{'<i></i>' * REPEAT_COUNT}x",
        "q",
        5000,
    ),
    "horizontal rules after a small page": (
        f"<div><h1>T</h1><p>{'word ' * 30}<p>{'term ' * 30}</div>" + "<hr>" * REPEAT_COUNT,
        "word",
        30,
    ),
}


@pytest.mark.parametrize(("html", "text", "count"), REPETITIVE_PAGES.values(), ids=REPETITIVE_PAGES)
def test_repetitive_page_converts_completely(html, text, count):
    assert extract(html, full_page="<hr>" not in html).markdown.count(text) == count


def test_minify_handles_long_whitespace_in_tag():
    assert convert(b"<a " + b" " * 300_000 + b">x", "text/html", None, "compact").markdown.replace(" ", "") == "<a>x"


def test_tree_is_freed_without_garbage_collector():
    def count_paragraph_nodes():
        return sum(type(instance) is Node and instance.tag == "p" for instance in gc.get_objects())

    gc.collect()
    initial_count = count_paragraph_nodes()
    with defer_cleanup():
        extract("<p>Low water</p>" * 50)
        assert (count_paragraph_nodes(), gc.isenabled()) == (initial_count + 50, False)
    assert (count_paragraph_nodes(), gc.isenabled()) == (initial_count, True)


def test_long_base_url_in_many_links_raises_failure():
    with pytest.raises(Failure, match="link URLs total more than"):
        extract(f'<base href="/{"a" * 8000}/">' + "<a href=x>x</a>" * 10_000, "https://t.example/")


TAGS = (
    "div p a b sup pre code table tr td th ul ol li h1 h2 math mfrac mi figure figcaption img br svg noscript template "
    "nav main details blockquote form input button textarea style span"
)
ATTRIBUTES = [
    "", "", "hidden", "href=#n", "id=n", "class=katex", "class=ln", "class=line", "class=caption", "role=row",
    "role=table", "colspan=3", "rowspan=0", "alt=a src=b", "type=password", "data-tex=x", "hidden id=S:0", "id=B:0",
    "style=white-space:pre", "class=summary-table", "class=table-header", "start=² reversed",
    "type=i", "class=ql-indent-1", "style=mso-list:Ignore", "class=line-through", "class=copy", "class=ltx_tag_item",
]  # fmt: skip
tags = st.sampled_from(TAGS.split())
markup_fragments = st.one_of(
    st.builds("<{} {}>".format, tags, st.sampled_from(ATTRIBUTES)),
    st.builds("</{}>".format, tags),
    st.sampled_from(["1", "(a)", "word ", "\n", "$$", "\x01", "&#0;", "&#2;", "\x1c", "<!--/$-->"]),
)


@settings(derandomize=True, max_examples=400, deadline=None, database=None)
@given(st.lists(markup_fragments, max_size=40).map("".join), st.sampled_from(["main", "full", "text"]))
def test_arbitrary_markup_gives_valid_document(html, output_format):
    body = f"<meta property=og:type content=article>{html}".encode()
    document = convert(body, "text/html", "https://t.example/", output_format)
    assert not re.search("[\0-\x08]", document.markdown)
    assert all(0 <= offset <= len(document.markdown) for offset in document.anchors.values())


def test_html_conversion_imports_no_pdf_or_training_library():
    script = "import sys, pagegate; pagegate.extract('<p>a<p>b'); print({'pypdfium2', 'lightgbm'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout == "set()\n"
