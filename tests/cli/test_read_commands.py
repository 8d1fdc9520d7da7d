"""`pagegate get`, `search` and `convert`."""

import json
from functools import partial

import pytest

from support.host import NO_BROWSER, POLICY
from support.site import FILLER_HTML, Response, make_article

LINKED_HTML = make_article('Café <a href="more">more</a>').body


@pytest.fixture
def get_long_page(host, long_page_url):
    return partial(host.run, "get", long_page_url, "--full-page")


def test_get_prints_only_the_whole_page(get_long_page):
    result = get_long_page()
    assert (result.returncode, result.stderr) == (0, "")
    lines = [line for line in result.stdout.splitlines() if line.startswith("Line")]
    assert lines == [f"Line {index}." for index in range(2000)]


def test_output_option_writes_the_cached_page_to_a_file(get_long_page, site, tmp_path):
    expected = get_long_page().stdout
    assert get_long_page("-o", tmp_path / "page.md").stdout == ""
    assert (tmp_path / "page.md").read_text() == expected
    assert len(site.requests) == 1


def test_offset_continues_a_truncated_page(get_long_page):
    [page] = json.loads(get_long_page("--json", "--max-chars", "500").stdout)["pages"]
    assert page["truncated"]
    assert page["content"] + get_long_page("--offset", page["next_offset"]).stdout == get_long_page().stdout
    assert f"Continue with --offset {page['next_offset']}." in get_long_page("--max-chars", "500").stderr


def test_find_option_prints_the_match(get_long_page):
    assert "Line 1999." in get_long_page("--find", "line 1999").stdout


def test_prompt_option_prints_the_matching_passage(get_long_page):
    assert "Line 1234." in get_long_page("--prompt", "line 1234").stdout
    assert "Line 1234." in get_long_page("--prompt", "line 1234", "--offset", "0").stdout


def test_no_cache_option_bypasses_the_cache(host, agent, site):
    url = site.add("/", make_article("text"))
    agent.read_page(url)
    assert not json.loads(host.run("get", url, "--json", "--no-cache").stdout)["pages"][0]["cached"]


def test_get_prints_the_successful_pages_when_another_fails(host, site):
    result = host.run("get", site.add("/", make_article("successful")), site.base + "/missing")
    assert result.returncode == 1
    assert "successful" in result.stdout
    assert "404" in result.stderr


def test_failed_get_does_not_modify_the_output_file(host, site, tmp_path):
    (tmp_path / "page.md").write_text("original")
    host.run("get", site.base, "-o", tmp_path / "page.md")
    assert (tmp_path / "page.md").read_text() == "original"


def test_get_warns_if_fetch_urls_is_disabled(host, get_long_page):
    host.configure('tools = ["web_retrieve"]\n' + NO_BROWSER + POLICY)
    result = get_long_page()
    assert "Line 0." in result.stdout
    assert "needs fetch_urls" in result.stderr


def test_get_reports_that_target_agents_excludes_it(host, get_long_page):
    host.configure('target_agents = "subagent"\n' + NO_BROWSER + POLICY)
    assert "target_agents" in get_long_page().stderr


def test_article_headline_is_printed(host, site):
    head = '<title>Big tide - News</title><meta property="og:type" content="article">'
    html = f"{head}<article><h1>Big tide</h1>{FILLER_HTML * 40}</article>"
    for result in (host.run("convert", input=html), host.run("get", site.add("/", Response(html)))):
        assert result.stdout.startswith("# Big tide\n\n" + FILLER_HTML.removeprefix("<p>")[:11])


def test_search_prints_the_results(host, site):
    host.configure(NO_BROWSER + POLICY + f'[search]\nsearxng_url = "{site.base}/search"')
    results = [{"url": "https://r.example/", "title": "Tides", "content": "Twice a day"}]
    site.add("/search", Response(json.dumps({"results": results})))
    assert host.run("search", "spring", "tide").stdout == "Tides\nhttps://r.example/\nTwice a day\n"
    assert site.paths == ["/search?q=spring+tide&format=json"]


def test_convert_resolves_links_from_a_file_or_stdin(host, tmp_path):
    (tmp_path / "saved page.html").write_text(LINKED_HTML, "utf-8")
    from_file = host.run("convert", tmp_path / "saved page.html", "--url", "a.example/docs/")
    assert "Café [more](https://a.example/docs/more)" in from_file.stdout
    assert host.run("convert", "--url", "https://a.example/docs/", input=LINKED_HTML).stdout == from_file.stdout


def test_convert_infers_markdown_from_the_file_extension(host, tmp_path):
    markdown = "<p>Inline HTML</p>\n\n# Heading\n"
    (tmp_path / "notes.MARKDOWN").write_text(markdown)
    assert host.run("convert", tmp_path / "notes.MARKDOWN").stdout == markdown


def test_convert_explain_lists_the_blocks(host):
    assert FILLER_HTML.split()[1] in host.run("convert", "--explain", input=LINKED_HTML).stdout


def test_convert_reports_a_missing_file(host, tmp_path):
    assert "No such file" in host.run("convert", tmp_path / "missing.html").stderr


def test_convert_rejects_oversized_input(host):
    assert "too_large" in host.run("convert", "/dev/zero").stderr
