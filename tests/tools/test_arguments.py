"""Validation and coercion of tool arguments, through a running host."""

import json

import pytest

from support.site import make_article


@pytest.mark.parametrize(
    "arguments",
    [
        {"urls": "{url}"},
        {"url": "{url}"},
        {"urls": '["{url}"]'},
        {"urls": ["<{url}>"]},
        {"urls": [" {endpoint} "]},
        {"urls": "{url}, {url}"},
        {"urls": "['{url}', '{url}']"},
        {"urls": "['{url}']"},
        {"urls": ["{url}"], "max_chars": "900", "full_page": "false", "prompt": "", "render_js": None},
    ],
)
def test_unambiguous_arguments_are_coerced(agent, site, arguments):
    url = site.add("/", make_article("understood"))
    resolved_arguments = json.loads(json.dumps(arguments).replace("{url}", url).replace("{endpoint}", site.endpoint))
    assert "understood" in agent.call("web_retrieve", **resolved_arguments)["pages"][0]["content"]


@pytest.mark.parametrize(
    "urls",
    [
        "<{0}> <{1}>",
        "[{0}, {1}]",
        "[one]({0}), [two]({1})",
        "['{0}','{1}']",
        "['{endpoint}/a', '{endpoint}/b%20c']",
        ["{0}\n{1}"],
        ['["{0}", "{1}"]'],
        ["{0}", "{endpoint}/b c"],
    ],
)
def test_string_with_several_urls_is_split(agent, site, urls):
    expected_urls = [site.add("/a", make_article("a")), site.add("/b%20c", make_article("b"))]
    pages = agent.call(
        "web_retrieve", urls=json.loads(json.dumps(urls).format(*expected_urls, endpoint=site.endpoint))
    )["pages"]
    assert [page.get("final_url") for page in pages] == expected_urls


@pytest.mark.parametrize(
    ("arguments", "expected_name"),
    [
        ({}, "urls"),
        ({"urls": []}, "urls"),
        ({"urls": [{}]}, "urls"),
        ({"urls": ["a"] * 6}, "urls"),
        ({"urls": "a", "max_chars": 0}, "max_chars"),
        ({"urls": "a", "max_chars": True}, "max_chars"),
        ({"urls": "a", "max_chars": "many"}, "max_chars"),
        ({"urls": "a", "signed_in": "perhaps"}, "signed_in"),
        ({"urls": "a", "ofset": 1}, "ofset"),
    ],
)
def test_error_names_invalid_argument(agent, arguments, expected_name):
    failure = agent.call("web_retrieve", **arguments)
    assert (set(failure), failure["code"]) == ({"error", "code", "suggestion"}, "invalid_arguments")
    assert expected_name in failure["error"]


def test_error_names_tool_filter_that_excludes_tool(host):
    with host.agent(query="?tools=fetch_urls") as agent:
        failure = agent.call("web_search", query="tide")
    assert failure["code"] == "invalid_arguments"
    assert "the connection URL has tools=fetch_urls" in failure["error"]
