"""The rules that are read from a page's `<style>` sheets."""

import pytest

from pagegate import extract

BODY = '<p>a <span class="q">b</span></p>'


@pytest.mark.parametrize(
    "css",
    [
        ".q{display:none}",
        "h1, span.q { display: none }",
        ".q{display:none",
        '@import "a.css"; /* } */ .q{display:none}',
        '.q{content:"}";display:none}',
        'h1::after{content:"{"} .q{display:none}',
    ],
)
def test_simple_rule_hides_element(css):
    assert extract(f"<style>{css}</style>{BODY}", full_page=True).markdown == "a"


@pytest.mark.parametrize(
    "css",
    [
        "div.q{display:none}",
        "div .q{display:none}",
        "@media print{.q{display:none}}",
        ".q{display:none} :hover .q{display:block}",
        ".q{color:red; &:empty{color:blue;display:none}}",
        "/* .q{display:none} */",
        pytest.param(".q{display:none}" + "p{margin:0}" * 1000, id="sheet over the length limit"),
    ],
)
def test_inapplicable_or_uncertain_rule_is_ignored(css):
    assert extract(f"<style>{css}</style>{BODY}", full_page=True).markdown == "a b"


@pytest.mark.parametrize("value", ["(" * 9000, "1" * 9000], ids=["nested brackets", "long integer"])
def test_unparsable_sheet_is_ignored(value):
    assert extract(f"<style>.q{{width:{value}}}</style>{BODY}", full_page=True).markdown == "a b"
