"""The four drop-in preset tools, through a running host."""

import pytest

from support.host import NO_BROWSER, POLICY
from support.site import FILLER_HTML, Response, make_article, make_redirect

PRESETS_CONFIG = 'tools = ["http_get_web_page", "http_get_web_page_as_markdown", "fetch_webpage", "fetch_url"]\n'
SOURCE_HTML = """<html>
  <head><title>T</title><style>p {}</style></head>
  <body>
    <p class="big" id="one">Hello</p>


    <script>run()</script>
    <pre>  keep

    this</pre>
  </body>
</html>"""
LONG_PAGE = Response(f"<nav><a href='/m'>Menu</a></nav><main>{FILLER_HTML * 500}</main>")


@pytest.fixture(autouse=True)
def save_dir(host, tmp_path, private_site):
    directory = tmp_path / "saved"
    host.configure(
        f'save_dir = "{directory}"\n'
        + PRESETS_CONFIG
        + NO_BROWSER
        + POLICY
        + f'local_hosts = ["{private_site.endpoint}"]'
    )
    return directory


def test_source_is_minified(agent, site):
    result = agent.call("http_get_web_page", url=site.add("/", Response(SOURCE_HTML)))
    assert set(result) == {"content_type", "body"}
    assert '<p id="one">Hello</p>' in result["body"]
    assert "<pre>  keep\n\n    this</pre>" in result["body"]
    assert not [markup for markup in ("<title>", "run()", "class=", "\n  <") if markup in result["body"]]


def test_header_arguments_are_sent(agent, site):
    agent.call("http_get_web_page", url=site.add("/", Response(SOURCE_HTML)), user_agent="Tester/1", accept="text/html")
    assert (site.requests[0].headers["user-agent"], site.requests[0].headers["accept"]) == ("Tester/1", "text/html")


def test_preserve_source_keeps_all_markup(agent, site):
    body = agent.call("http_get_web_page", url=site.add("/", Response(SOURCE_HTML)), preserve_source=True)["body"]
    assert all(markup in body for markup in ("<title>", "run()", 'class="big"'))


def test_source_over_limit_is_too_large(agent, site):
    assert agent.call("http_get_web_page", url=site.add("/long", LONG_PAGE))["code"] == "too_large"


def test_binary_source_is_unsupported(agent, site):
    url = site.add("/pdf", Response(b"%PDF-1.4", "application/pdf"))
    assert agent.call("http_get_web_page", url=url)["code"] == "unsupported_type"


def test_header_argument_with_newline_is_rejected(agent, site):
    assert agent.call("http_get_web_page", url=site.base, user_agent="a\r\nCookie: b")["code"] == "invalid_arguments"


@pytest.mark.parametrize("tool", ["http_get_web_page", "http_get_web_page_as_markdown"])
def test_redirect_limit_is_three(agent, site, tool):
    site.add("/0", make_article("end"))
    urls = [site.add(f"/{hop}", make_redirect(f"/{hop - 1}")) for hop in range(1, 5)]
    assert [agent.call(tool, url=url).get("code") for url in urls[2:]] == [None, "too_many_redirects"]


def test_markdown_is_truncated_at_limit(agent, site):
    url = site.add("/", LONG_PAGE)
    result = agent.call("http_get_web_page_as_markdown", url=url)
    assert (set(result), result["truncated"]) == ({"url", "markdown", "truncated"}, True)
    assert 32_000 < len(result["markdown"]) <= 32_768
    assert "Menu" in result["markdown"]


def test_saved_file_is_not_truncated(agent, site, save_dir):
    url = site.add("/", LONG_PAGE)
    result = agent.call("http_get_web_page_as_markdown", url=url, save_as_file="notes/tides.md")
    assert result == {"url": url, "saved_as_file": str(save_dir / "notes/tides.md")}
    assert (save_dir / "notes/tides.md").read_text().count("harbour office") == 500


def test_non_html_text_is_returned_in_code_block(agent, site):
    result = agent.call("http_get_web_page_as_markdown", url=site.add("/", Response("p {}", "text/css")))
    assert result["markdown"].strip() == "```css\np {}\n```"


@pytest.fixture
def existing_file(save_dir):
    save_dir.mkdir()
    path = save_dir / "a.md"
    path.write_text("original")
    return path


def save_page(agent, url, path, **options):
    return agent.call("http_get_web_page_as_markdown", url=url, save_as_file=path.name, **options)


def test_existing_file_is_kept_without_overwrite(agent, site, existing_file):
    assert save_page(agent, site.add("/", make_article("new")), existing_file)["code"] == "file_exists"
    assert existing_file.read_text() == "original"


def test_existing_file_is_kept_if_read_fails(agent, site, existing_file):
    assert save_page(agent, site.base + "/missing", existing_file, overwrite=True)["code"] == "http_status"
    assert existing_file.read_text() == "original"


def test_overwrite_replaces_existing_file(agent, site, save_dir, existing_file):
    assert "code" not in save_page(agent, site.add("/", make_article("new")), existing_file, overwrite=True)
    assert [(path.name, "new" in path.read_text()) for path in save_dir.iterdir()] == [("a.md", True)]


@pytest.mark.parametrize(
    "filename", ["../out.md", "{outside}/out.md", "symlink/out.md", "link.md", ".", "a/../../out.md", "a\0b", "x" * 300]
)
def test_path_outside_save_dir_is_rejected(agent, site, save_dir, tmp_path, filename):
    save_dir.mkdir()
    (save_dir / "symlink").symlink_to(tmp_path)
    (save_dir / "link.md").symlink_to(tmp_path / "out.md")
    arguments = {
        "url": site.add("/", make_article("a")),
        "save_as_file": filename.format(outside=tmp_path),
        "overwrite": True,
    }
    assert agent.call("http_get_web_page_as_markdown", **arguments)["code"] == "invalid_arguments"
    assert list(tmp_path.iterdir()) == [save_dir]


def test_fetch_webpage_reports_omitted_length(agent, site):
    url = site.add("/", LONG_PAGE)
    result = agent.call("fetch_webpage", url=url)
    assert list(result) == ["content"]
    assert 7500 < len(result["content"]) <= 8000
    assert result["content"].endswith("more characters were omitted.]")
    assert "Menu" not in result["content"]


def test_fetch_webpage_limit_is_configurable(host, agent, site):
    url = site.add("/", LONG_PAGE)
    host.configure(PRESETS_CONFIG + NO_BROWSER + POLICY + "[tool_settings.fetch_webpage]\nmax_chars = 50000")
    assert agent.call("fetch_webpage", url=url)["content"].count("harbour office") == 500


def test_fetch_url_requires_https_outside_local_hosts(agent, site, private_site):
    assert agent.call("fetch_url", url=site.base)["code"] == "invalid_url"
    assert agent.call("fetch_url", url=private_site.add("/", make_redirect(site.base)))["code"] == "invalid_url"
    assert site.connections == 0


def test_fetch_url_returns_local_http_error_as_data(agent, private_site):
    url = private_site.add(
        "/", Response("<h1>It <b>broke</b></h1>", status=500, headers={"Set-Cookie": "s=1", "ETag": "e"})
    )
    result = agent.call("fetch_url", url=url)
    headers = result.pop("headers")
    assert result == {"url": url, "text": "It broke", "truncated": False, "status": 500, "local": True}
    assert (headers["etag"], "set-cookie" in headers) == ("e", False)


def test_fetch_url_truncates_at_max_chars(agent, private_site):
    url = private_site.add("/", Response("<h1>It <b>broke</b></h1>", status=500))
    assert agent.call("fetch_url", url=url, max_chars=3)["truncated"]


@pytest.mark.parametrize(
    ("directory", "filename"), [(".", "config.toml"), (".", "token"), ("..", "{home}/a.md"), ("pages", ".bashrc")]
)
def test_saving_to_protected_path_is_rejected(host, agent, site, directory, filename):
    host.configure(f'save_dir = "{directory}"\n' + PRESETS_CONFIG + NO_BROWSER + POLICY)
    arguments = {"url": site.base, "save_as_file": filename.format(home=host.home.name), "overwrite": True}
    assert agent.call("http_get_web_page_as_markdown", **arguments)["code"] == "invalid_arguments"


def test_fetch_webpage_reports_script_shell(agent, site):
    url = site.add("/", Response('<div id="root"></div><script src="/app.js"></script>'))
    assert "looks incomplete" in agent.call_for_text("fetch_webpage", url=url)


def test_budget_below_marker_length_returns_only_marker(host, agent, site):
    host.configure(PRESETS_CONFIG + NO_BROWSER + POLICY + "[tool_settings.fetch_webpage]\nmax_chars_per_url = 10")
    assert agent.call("fetch_webpage", url=site.add("/", LONG_PAGE))["content"].startswith("\n\n[")
