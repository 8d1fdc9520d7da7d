"""The manual's examples run, and its lists match the code."""

import re
import shlex
import subprocess
import sys
from pathlib import Path
from typing import get_args

import pytest

from pagegate.cli.parser import build_parser
from pagegate.config.loader import parse_settings
from pagegate.config.settings import TOOL_NAMES, ModelSettings, PolicySettings, SearchSettings, Settings
from pagegate.core.errors import ErrorCode
from support.site import make_article

ROOT = Path(__file__).resolve().parents[2]
README = ROOT / "README.md"
PAGES = {path: path.read_text("utf-8") for path in [README, *sorted((ROOT / "docs").glob("*.md"))]}


def find_code_blocks(markdown, language):
    return re.findall(rf"^```{language}\n(.*?)^```", markdown, re.M | re.S)


def collect_examples(language):
    return [
        pytest.param(code, id=f"{path.name}-{index}")
        for path, markdown in PAGES.items()
        for index, code in enumerate(find_code_blocks(markdown, language))
    ]


def find_undocumented_names(names):
    manual = "\n".join(PAGES.values())
    return [name for name in names if not re.search(rf"[`\[\n]{name}\b", manual)]


def list_anchors(markdown):
    headings = re.findall(r"^#+ (.*)", markdown, re.M)
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


@pytest.mark.parametrize("code", collect_examples("python"))
def test_python_example_prints_page(host, site, code):
    env = host.env | {"PATH": f"{Path(sys.executable).parent}:{host.env['PATH']}"}
    code = code.replace("https://example.com/", site.add("/", make_article("High water")))
    process = subprocess.run([sys.executable, "-c", code], env=env, capture_output=True, text=True, timeout=90)
    assert (process.returncode, process.stderr) == (0, "")
    assert "Tides" in process.stdout


@pytest.mark.parametrize("code", collect_examples("toml"))
def test_config_example_is_valid(code):
    if not code.startswith("[mcp_servers"):  # That example configures an MCP client.
        assert parse_settings(code.encode(), Path("example")).model_fields_set


def test_documented_defaults_match_settings():
    code = find_code_blocks(PAGES[ROOT / "docs/configuration.md"], "toml")[0]
    documented, defaults = parse_settings(code.encode(), Path("example")), Settings()
    assert documented.model_dump(exclude={"policy"}) == defaults.model_dump(exclude={"policy"})
    assert documented.rules == defaults.rules


def test_command_examples_parse():
    scripts = [script for markdown in PAGES.values() for script in find_code_blocks(markdown, "sh")]
    commands = [line for script in scripts for line in script.splitlines() if line.startswith("pagegate ")]
    assert len(commands) > 5
    for command in commands:
        assert build_parser().parse_args(shlex.split(command.partition("|")[0], comments=True)[1:]).run


def test_every_error_code_is_documented():
    assert re.findall(r"^\| `([a-z_]+)` \|", PAGES[ROOT / "docs/protocol.md"], re.M) == list(get_args(ErrorCode))


def test_every_config_key_is_documented():
    sections = (Settings, PolicySettings, SearchSettings, ModelSettings)
    assert find_undocumented_names(key for section in sections for key in section.model_fields) == []


def test_every_tool_is_documented():
    assert find_undocumented_names(TOOL_NAMES) == []


@pytest.mark.parametrize("page", PAGES, ids=lambda path: path.name)
def test_relative_links_resolve(page):
    prose = re.sub(r"^```.*?^```|`[^`\n]*`", "", PAGES[page], flags=re.M | re.S)
    for relative_path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)(?:#([^)]*))?\)", prose):
        target = (page.parent / relative_path).resolve() if relative_path else page
        assert target.exists(), relative_path
        if anchor:
            assert anchor in list_anchors(PAGES[target])


def test_readme_links_to_every_page():
    assert [page.name for page in PAGES if page != README and f"(docs/{page.name})" not in PAGES[README]] == []


def test_security_page_cites_existing_tests():
    cited_tests = re.findall(r"`(test_\w+)`", PAGES[ROOT / "docs/security.md"])
    test_source = "\n".join(path.read_text("utf-8") for path in (ROOT / "tests").rglob("test_*.py"))
    assert cited_tests
    assert [name for name in cited_tests if f"def {name}(" not in test_source] == []
