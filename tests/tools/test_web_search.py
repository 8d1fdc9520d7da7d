"""`web_search`, against loopback servers that imitate DuckDuckGo and SearXNG."""

import json
from urllib.parse import parse_qs, urlsplit

import pytest

from support.host import NO_BROWSER, POLICY
from support.site import Response


def make_topic(name):
    url = f"https://topics.example/{name}"
    return {"FirstURL": url, "Text": f"{name} & co About it", "Result": f'<a href="{url}">{name} &amp; co</a> About it'}


INSTANT_ANSWER = {
    "Heading": "Tide",
    "AbstractText": "The rise and fall of the sea.",
    "AbstractURL": "https://wiki.example/Tide",
    "Answer": {"from": "calculator"},
    "RelatedTopics": [
        make_topic("Neap"),
        {"Name": "Music", "Topics": [make_topic("Album"), None]},
        "odd",
        {"FirstURL": 3},
    ],
}


@pytest.fixture
def run_search(host, agent, site):
    def call_tool(setting_name, response, **arguments):
        host.configure(NO_BROWSER + POLICY + f'[search]\n{setting_name} = "{site.base}"')
        response = (
            response if isinstance(response, Response) else Response(json.dumps(response), "application/x-javascript")
        )
        site.add("/search" if setting_name == "searxng_url" else "/", response)
        return agent.call("web_search", **{"query": "tide"} | arguments)

    return call_tool


@pytest.mark.parametrize("status", [200, 202])
def test_duckduckgo_instant_answer_is_parsed(run_search, status):
    data = run_search("duckduckgo_url", Response(json.dumps(INSTANT_ANSWER), "application/x-javascript", status))
    assert data["abstract"] == "The rise and fall of the sea."
    assert [result["title"] for result in data["results"]] == ["Tide", "Neap & co", "Album & co"]
    assert data["results"][1] == {
        "title": "Neap & co",
        "url": "https://topics.example/Neap",
        "snippet": "Neap & co About it",
    }


@pytest.mark.parametrize(
    "response", [{}, {"AbstractText": "", "RelatedTopics": [], "Answer": ""}, {"RelatedTopics": None}]
)
def test_empty_instant_answer_suggests_searxng(run_search, response):
    data = run_search("duckduckgo_url", response)
    assert (data["abstract"], data["results"]) == ("", [])
    assert "searxng_url" in data["notes"][0]


def test_searxng_response_is_parsed(run_search, site):
    results = [{"url": f"https://r.example/{index}", "title": f"R{index}", "content": None} for index in range(5)]
    response = {"results": [{"url": "javascript:1"}, *results], "answers": [{"answer": "Six"}, {"answer": "metres"}]}
    data = run_search("searxng_url", response, query="tide & time", max_results="2")
    assert data["abstract"] == "Six metres"
    assert data["results"] == [
        {"url": f"https://r.example/{index}", "title": f"R{index}", "snippet": ""} for index in range(2)
    ]
    assert parse_qs(urlsplit(site.paths[0]).query) == {"q": ["tide & time"], "format": ["json"]}


def test_query_overrides_placeholder_in_searxng_url(host, agent, site):
    host.configure(NO_BROWSER + POLICY + f'[search]\nsearxng_url = "{site.endpoint}/search?q=<query>&language=de"')
    agent.call("web_search", query="tide")
    assert site.paths == ["/search?language=de&q=tide&format=json"]


def test_searxng_infobox_becomes_result(run_search):
    url = "https://wiki.example/Tide"
    data = run_search(
        "searxng_url", {"results": [], "infoboxes": [{"infobox": "Tide", "id": url, "content": "The rise."}]}
    )
    assert data["results"] == [{"title": "Tide", "url": url, "snippet": "The rise."}]


def test_duckduckgo_bang_returns_target_url(run_search):
    url = "https://wiki.example/Tide"
    assert [result["url"] for result in run_search("duckduckgo_url", {"Redirect": url})["results"]] == [url]


def test_result_count_is_limited(run_search):
    response = {"RelatedTopics": [make_topic(index) for index in range(5000)]}
    assert len(run_search("duckduckgo_url", response, max_results=5000)["results"]) == 50


def test_unresponsive_engines_are_reported(run_search):
    data = run_search("searxng_url", {"results": [], "unresponsive_engines": [["brave", "too many requests"]]})
    assert "did not respond" in data["notes"][0]


@pytest.mark.parametrize(
    ("response", "expected_code", "expected_text"),
    [
        (Response("Forbidden", status=403), "http_status", "search.formats"),
        (Response("Too Many Requests", status=429), "http_status", "server.limiter"),
        (Response("[" * 100_000), "unsupported_type", "JSON"),
        (Response(" " * 2_000_001), "too_large", "2,000,000"),
        (Response("", status=202), "http_status", "202"),
        (Response("<html>"), "unsupported_type", "JSON"),
        (Response("[]"), "unsupported_type", "JSON"),
    ],
)
def test_invalid_response_is_a_failure(run_search, response, expected_code, expected_text):
    failure = run_search("searxng_url", response)
    assert failure["code"] == expected_code
    assert expected_text in failure["error"] + failure["suggestion"]


def test_secrets_are_redacted_from_query(run_search, site, host):
    data = run_search("searxng_url", {}, query=f"401 with sk-Ab12Cd34Ef56Gh78Ij90 and {host.read_token()}")
    assert parse_qs(urlsplit(site.paths[0]).query)["q"] == ["401 with [redacted] and [redacted]"]
    assert "Secrets" in data["notes"][0]


def test_search_server_requires_approval(host, agent, unlisted_site):
    host.configure("approval_timeout = 0\n" + NO_BROWSER + POLICY + f'[search]\nsearxng_url = "{unlisted_site.base}"')
    assert agent.call("web_search", query="tide")["code"] == "approval_pending"
    assert unlisted_site.connections == 0


def test_lone_surrogate_is_replaced(run_search):
    data = run_search("searxng_url", {"results": [{"url": "https://r.example/", "title": "cut \ud83d"}]})
    assert data["results"][0]["title"] == "cut ?"
