"""Small pages that other converters get wrong.

cases.jsonl is model-written and model-labelled. Each case reproduces the public bug report in its `source`.
"""

import json
import re
from pathlib import Path

import pytest

from pagegate.extraction import convert

BASE_URL = "https://tides.example"
CASES = [json.loads(line) for line in Path(__file__).with_name("cases.jsonl").read_text("utf-8").splitlines()]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])
def test_reported_bug_page_converts_correctly(case):
    body = case["body"].replace("{base}", BASE_URL).encode(case["encoding"])
    markdown = convert(body, case["content_type"], f"{BASE_URL}/docs/guide/page.html").markdown
    for text in case["must_contain"]:
        assert text.replace("{base}", BASE_URL) in markdown
    for text in case["must_not_contain"]:
        assert text.replace("{base}", BASE_URL) not in markdown
    for pattern in case["must_match"]:
        assert re.search(pattern.replace("{base}", re.escape(BASE_URL)), markdown, re.MULTILINE), pattern
