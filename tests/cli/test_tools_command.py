"""`pagegate tools`."""

import json


def test_default_format_is_openai_function_calling(host):
    [tool, *_] = json.loads(host.run("tools", "--json").stdout)
    assert (tool["type"], tool["function"]["name"]) == ("function", "web_retrieve")
    assert tool["function"]["parameters"]["required"] == ["urls"]


def test_anthropic_format_has_an_input_schema(host):
    assert "input_schema" in json.loads(host.run("tools", "--json", "--format", "anthropic").stdout)[0]
