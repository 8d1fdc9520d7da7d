"""What all subcommands share: help, lazy imports, exit statuses and terminal output."""

import subprocess
import sys

import pytest

from pagegate import __version__
from support.host import NO_BROWSER, POLICY
from support.site import Response, make_article

ESCAPE_SEQUENCES = "a\x1b]0;title\x07\x1b[2J\x9b31m\rb"


def test_version_option_prints_the_version(host):
    assert host.run("--version").stdout == f"pagegate {__version__}\n"


@pytest.mark.parametrize("arguments", [["--help"], ["get", "--help"]])
def test_help_includes_examples(host, arguments):
    assert "examples:" in host.run(*arguments).stdout


def test_missing_subcommand_is_a_usage_error(host):
    assert host.run().returncode == 2


def test_get_imports_no_other_subcommand_or_heavy_library(host, site):
    command = [sys.executable, "-X", "importtime", "-m", "pagegate", "get", site.add("/", make_article("text"))]
    result = subprocess.run(command, env=host.env, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "pagegate.client.connection" in imported
    other_subcommands = {f"pagegate.cli.{name}" for name in ("consent", "daemon", "install", "policy")}
    assert imported & {*other_subcommands, "asyncio", "httpx2", "lxml", "mcp", "pydantic"} == set()


def test_exit_status_identifies_the_failure(host, site, unlisted_site, private_site):
    host.configure("approval_timeout = 0\n" + NO_BROWSER + POLICY)
    urls = [site.add("/", make_article("ok")), site.base + "/missing", "no url", private_site.base, unlisted_site.base]
    assert [host.run("get", url).returncode for url in urls] == [0, 1, 2, 3, 4]


def test_no_escape_code_reaches_the_terminal(host, site, unlisted_site):
    host.configure("approval_timeout = 0\n" + NO_BROWSER + POLICY)
    url = site.add("/", Response(ESCAPE_SEQUENCES, "text/plain; charset=utf-8"))
    with host.agent(ESCAPE_SEQUENCES) as agent:
        agent.read_page(unlisted_site.base)
    for arguments in (["get", url], ["get", url, "--json"], ["log"], ["log", "--json"], ["approve"]):
        result = host.run(*arguments)
        assert "title" in result.stdout + result.stderr
        assert not set(result.stdout + result.stderr) & set("\x1b\x07\x9b\r")


def test_broken_pipe_exits_silently(spawn_command, long_page_url):
    with spawn_command("get", long_page_url, "--full-page") as process:
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == ("", 141)
