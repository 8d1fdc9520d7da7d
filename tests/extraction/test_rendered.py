"""HTML that the content script serialized: it has only displayed content, with computed styles in `style`."""

import pytest

from pagegate.extraction import convert

STRIKETHROUGH = 'style="text-decoration-line:line-through"'
SUPERSCRIPT = 'style="vertical-align:super"'


def convert_rendered(html: str) -> str:
    return convert(html.encode(), "text/html; charset=utf-8", "https://t.example/", "full", is_rendered=True).markdown


@pytest.mark.parametrize("class_name", ["hide", "hidden", "d-none", "invisible", "sr-only", "visually-hidden"])
def test_displayed_text_with_hiding_class_is_kept(class_name):
    assert convert_rendered(f'<p>a <span class="{class_name}">b</span></p>') == "a b"


def test_hiding_class_still_applies_to_static_html():
    assert convert(b'<p>a <span class="hide">b</span></p>', "text/html", output_format="full").markdown == "a"


def test_displayed_dialog_without_open_attribute_is_kept():
    assert convert_rendered("<p>a</p><dialog>b</dialog>") == "a\n\nb"


def test_displayed_aria_hidden_text_is_kept():
    assert convert_rendered('<p>Rated <span aria-hidden="true">★★★★</span></p>') == "Rated ★★★★"


def test_fallback_content_is_removed():
    assert convert_rendered("<p>a</p><template><p>x</p></template><noscript>x</noscript>") == "a"


def test_price_with_screen_reader_copy_appears_once():
    html = '<p><span><span class="a-offscreen">$12.99</span><span aria-hidden="true">$12<b>99</b></span></span></p>'
    assert convert_rendered(html) == "$12.99"


def test_revealed_tab_panels_get_their_labels():
    html = (
        '<div role="tablist"><button role="tab">pip</button><button role="tab">uv</button></div>'
        '<div role="tabpanel">Install.</div><div role="tabpanel" class="hidden">Sync.</div>'
    )
    assert convert_rendered(html) == "pip\n\nInstall.\n\nuv\n\nSync."


COMPUTED_STYLE_CASES = {
    "price and exponent": (
        f"<p><span {STRIKETHROUGH}>$20</span> $15, 10<span {SUPERSCRIPT}>3</span></p>",
        "~~$20~~ $15, 10<sup>3</sup>",
    ),
    "shorthand with spaces": ('<p><span style="text-decoration: line-through;">a</span></p>', "~~a~~"),
    "with underline": ('<p><span style="text-decoration-line:underline line-through">a</span></p>', "~~a~~"),
    "subscript": ('<p>H<span style="vertical-align:sub">2</span>O</p>', "H<sub>2</sub>O"),
    "bold": ('<p>a <span style="font-weight:700">b</span></p>', "a **b**"),
    "italic": ('<p>a <span style="font-style:italic">b</span></p>', "a *b*"),
    "superscript on small": (f"<p>10<small {SUPERSCRIPT}>3</small></p>", "10<sup>3</sup>"),
    "strikethrough on custom element": (f"<p><x-price {STRIKETHROUGH}>$20</x-price> $15</p>", "~~$20~~ $15"),
    "strikethrough on strong": (f"<p><strong {STRIKETHROUGH}>a</strong></p>", "**~~a~~**"),
    "strikethrough on link": (f'<p><a href="/x" {STRIKETHROUGH}>a</a></p>', "[~~a~~](https://t.example/x)"),
    "strikethrough on code": (f"<p><code {STRIKETHROUGH}>f()</code></p>", "~~`f()`~~"),
    "strikethrough on heading": (f"<h2 {STRIKETHROUGH}>a</h2>", "## ~~a~~"),
    "strikethrough on list": (f"<ol {STRIKETHROUGH}><li>a</li><li>b</li></ol>", "1. ~~a~~\n2. ~~b~~"),
    "strikethrough on row": (
        f"<table><tr><th>A</th><th>B</th></tr><tr {STRIKETHROUGH}><td>a</td><td>b</td></tr></table>",
        "| A | B |\n| --- | --- |\n| ~~a~~ | ~~b~~ |",
    ),
    "strikethrough on ARIA row": (
        '<div role="table"><div role="row"><div role="columnheader">A</div><div role="columnheader">B</div></div>'
        f'<div role="row" {STRIKETHROUGH}><div role="cell">a</div><div role="cell">b</div></div></div>',
        "| A | B |\n| --- | --- |\n| ~~a~~ | ~~b~~ |",
    ),
    "two formats on one element": (
        '<p>10<span style="vertical-align:super;text-decoration-line:line-through">3</span></p>',
        "10<sup>~~3~~</sup>",
    ),
    "default style of the tag": (
        f"<p><s {STRIKETHROUGH}>a</s> 10<sup {SUPERSCRIPT}>3</sup></p>",
        "~~a~~ 10<sup>3</sup>",
    ),
    "vertical alignment of a block": (f"<div {SUPERSCRIPT}>a</div>", "a"),
    "preserved newlines": ('<div style="white-space:pre-wrap">a\nb</div>', "a  \nb"),
    "preserved newlines with strikethrough": (
        '<div style="white-space:pre-wrap;text-decoration-line:line-through">a\nb</div>',
        "~~a  \nb~~",
    ),
}


@pytest.mark.parametrize(("html", "expected"), COMPUTED_STYLE_CASES.values(), ids=COMPUTED_STYLE_CASES)
def test_computed_style_becomes_markup(html, expected):
    assert convert_rendered(html) == expected
