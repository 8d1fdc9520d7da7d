"""The metadata of a document: title, links, anchors, refresh URL and detection flags."""

import pytest

from pagegate import extract
from pagegate.core.document import Link
from pagegate.extraction.links import resolve_web_links

URL = "https://t.example/docs/page"
ARTICLE = "<p>" + "The harbour office posts new water levels every morning for the week ahead. " * 20 + "</p>"
LOGIN_FORM = '<form><input name="u"><label>Password <input type="password"></label><button>Go</button></form>'
SCRIPT_BUNDLE = '<script src="/bundle.js"></script>'


@pytest.mark.parametrize(
    ("html", "title"),
    [
        ("<title> Tides &amp;\n ebbs </title><h1>Other</h1>", "Tides & ebbs"),
        ('<meta property="og:title" content="Tides"><p>a', "Tides"),
        ("<svg><title>Logo</title></svg><h1>Tides</h1>", "Tides"),
        ("<p>a", ""),
    ],
)
def test_title_comes_from_first_available_source(html, title):
    assert extract(html).title == title


def test_links_resolve_to_distinct_web_urls():
    html = f"""<base href="/v2/"><nav><a href="a"><img src=i alt=""></a><a href="a">Start</a>
    <a href="b" aria-label="Find"></a></nav>{ARTICLE}<a href="mailto:a@t.example">x</a>
    <a href="javascript:go()">x</a><a href="http://[">x</a><a hidden href="c">x</a>"""
    assert resolve_web_links(extract(html, URL).references) == [
        Link("Start", "https://t.example/v2/a"),
        Link("Find", "https://t.example/v2/b"),
    ]


def test_links_stay_relative_without_url():
    assert (
        extract('<p>See <a href="a b.html">x</a> and <a href="javascript:go()">y</a>').markdown
        == "See [x](a%20b.html) and y"
    )


def test_anchor_offsets_point_to_their_blocks():
    html = f"""<nav id="menu"><a href="/">Home</a></nav><main>{ARTICLE}<section id="one"><h2>One</h2>{ARTICLE}</section>
    <a name="two"></a><h2>Two</h2><ol><li>first<li id="item">second</ol>
    <table><tr><th>A<th>B<tr id="row"><td>a<td>b</table></main>"""
    document = extract(html, URL)
    lines = {name: document.markdown[offset:].partition("\n")[0] for name, offset in document.anchors.items()}
    assert lines == {"one": "## One", "two": "## Two", "item": "2. second", "row": "| A | B |"}


@pytest.mark.parametrize(
    ("head", "expected_url"),
    [
        ('<meta http-equiv="Refresh" content="0; URL=\'next?a=1\'">', "https://t.example/docs/next?a=1"),
        ('<meta http-equiv="refresh" content="3,/next">', "https://t.example/next"),
        ('<meta http-equiv="refresh" content="5">', None),
        ('<meta http-equiv="refresh" content="0;url=">', None),
        ('<meta http-equiv="refresh" content="0; url=page#top">', None),
        ('<meta http-equiv="refresh" content="900; url=/timeout">', None),
        ('<meta http-equiv="refresh" content="0; url=javascript:go()">', None),
        ('<noscript><meta http-equiv="refresh" content="0; url=/basic"></noscript>', None),
    ],
)
def test_refresh_url_is_set_only_for_redirects(head, expected_url):
    assert extract(f"<head>{head}</head><p>Moved", URL).refresh_url == expected_url


@pytest.mark.parametrize(
    ("html", "incomplete", "framework"),
    [
        (f'<div id="root"></div>{SCRIPT_BUNDLE}<noscript>You need to enable JavaScript.</noscript>', "shell", "React"),
        ('<div id="__next"></div><script src="/_next/static/main.js"></script>', "shell", "Next.js"),
        (f"<app-root></app-root>{SCRIPT_BUNDLE}<footer>{ARTICLE}</footer>", "shell", "Angular"),
        ("<main id=app>Loading</main><script>setTimeout(() => app.innerHTML = 'a', 800)</script>", "shell", None),
        ("<h1>Tides</h1><p>High water at six.</p>", None, None),
        ('<p>High water at six.</p><script type="application/ld+json">{}</script>', None, None),
        ('<p>High water at six.</p><script src="https://www.googletagmanager.com/gtag/js"></script>', None, None),
        (f'<div id="__next">{ARTICLE}</div><script src="/_next/static/main.js">{"x" * 500_000}</script>', None, None),
        (f"<p>{'潮位站每十分钟记录一次水位。' * 8}</p>{SCRIPT_BUNDLE}", None, None),
        ("<title>Just a moment...</title><script>window._cf_chl_opt = {}</script>", "bot_wall", None),
        (f"<h1>Verify you are human</h1>{SCRIPT_BUNDLE}", "bot_wall", None),
        (f"<h1>Are you a robot?</h1>{ARTICLE}{SCRIPT_BUNDLE}", None, None),
        ("<h1>403 Forbidden</h1><hr>nginx", None, None),
    ],
)
def test_incomplete_page_is_detected(html, incomplete, framework):
    document = extract(html, URL)
    assert (document.incomplete_reason, document.framework) == (incomplete, framework)


@pytest.mark.parametrize(
    ("html", "is_login_wall"),
    [
        (LOGIN_FORM, True),
        (
            f"<title>Sign in to Tides</title><p>Members see the full record of every station. New here? Ask "
            f"the office.</p>{LOGIN_FORM}",
            True,
        ),
        ('<h1>Log in</h1><form><input autocomplete="username"></form>', True),
        (ARTICLE + LOGIN_FORM, False),
        (f"<header>{LOGIN_FORM}</header><p>High water at six.</p>", False),
        (f"<div hidden>{LOGIN_FORM}</div><p>High water at six.</p>", False),
        (f"<h1>Tides</h1><p>High water is at six, and low water at noon.</p>{LOGIN_FORM}", False),
        ('<h1>Join</h1><form><input type="password"><input type="password"></form>', False),
    ],
)
def test_login_wall_is_detected(html, is_login_wall):
    assert extract(html, URL).is_login_wall is is_login_wall
