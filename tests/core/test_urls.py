import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pagegate.core.errors import Failure
from pagegate.core.urls import normalize_user_url, parse_url


def test_length_limit_applies_after_percent_encoding():
    with pytest.raises(Failure, match="longer than 8,192"):
        parse_url("https://a.example/" + "語" * 1000)


@settings(derandomize=True, deadline=None, max_examples=200)
@given(
    st.text(st.sampled_from(list("htps:/\\@[].%0x1a #?\t\0é。\ud800")), max_size=20), st.sampled_from(["", "http://"])
)
def test_parsing_any_accepted_text_is_idempotent(text, prefix):
    try:
        url = parse_url(normalize_user_url(prefix + text))
    except Failure as failure:
        assert failure.code == "invalid_url"
    else:
        assert parse_url(str(url)) == url


@pytest.mark.parametrize(
    ("user_input", "expected"),
    [
        ("example.com/a?b", "https://example.com/a?b"),
        (" <https://example.com/> ", "https://example.com/"),
        ('"www.example.com"', "https://www.example.com"),
        ("[docs](https://example.com/a_(b))", "https://example.com/a_(b)"),
        ("//example.com/", "https://example.com/"),
        ("localhost:3000/x", "http://localhost:3000/x"),
        ("127.0.0.1:3000", "http://127.0.0.1:3000"),
        ("example.com:80/a", "http://example.com:80/a"),
        ("11.0.0.1:443", "https://11.0.0.1:443"),
        ("“https://example.com/”", "https://example.com/"),
        ("(<https://example.com/a_(b)>)", "https://example.com/a_(b)"),
        ('[docs](<https://example.com/> "The docs")', "https://example.com/"),
        ("\ufeffhttps://example.com/\u200b", "https://example.com/"),
        ("javascript:1", "javascript:1"),
        ("someone@example.com", "someone@example.com"),
    ],
)
def test_user_input_is_normalized(user_input, expected):
    assert normalize_user_url(user_input) == expected
