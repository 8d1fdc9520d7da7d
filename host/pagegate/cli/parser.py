"""The options and help text of every subcommand. Parsing sets `run` to the subcommand's handler."""

from argparse import ArgumentParser, BooleanOptionalAction, Namespace, RawDescriptionHelpFormatter
from collections.abc import Callable
from typing import Any

from pagegate.version import __version__

# Each handler below is wrapped in a lambda, so that only the module of the selected subcommand is imported.
lazy from pagegate.cli.consent import run_approve, run_log, run_ui
lazy from pagegate.cli.daemon import run_serve, run_start, run_status, run_stop
lazy from pagegate.cli.install import run_doctor, run_install, run_uninstall
lazy from pagegate.cli.policy import run_allow, run_check, run_deny, run_forget, run_list
lazy from pagegate.cli.read import run_convert, run_get, run_search
lazy from pagegate.cli.tools import run_mcp, run_tools

type Handler = Callable[[Namespace], int | None]  # Returns the exit status. None means 0.

EPILOG = """\
examples:
  pagegate get https://example.com/ --ask    read a page, approving its host in this terminal
  pagegate policy allow docs.python.org      allow a host without approval requests
  pagegate doctor                            diagnose the installation

exit status:
  0 success   1 read failed   2 usage error   3 denied   4 approval pending   5 setup error"""


def build_parser() -> ArgumentParser:
    parser = ArgumentParser(
        "pagegate",
        description="Read the web as Markdown, on hosts that you have approved.",
        epilog=EPILOG,
        formatter_class=RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=f"pagegate {__version__}")
    subparsers = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    _add_read_commands(subparsers)
    _add_tool_commands(subparsers)
    _add_consent_commands(subparsers)
    _add_policy_commands(subparsers)
    _add_daemon_commands(subparsers)
    _add_install_commands(subparsers)
    return parser


def _add_command(subparsers: Any, name: str, handler: Handler, summary: str, *examples: str) -> ArgumentParser:
    epilog = "\n  pagegate ".join(["examples:", *examples]) if examples else None
    parser: ArgumentParser = subparsers.add_parser(
        name, help=summary, description=summary, epilog=epilog, formatter_class=RawDescriptionHelpFormatter
    )
    parser.set_defaults(run=handler)
    return parser


def _add_json_option(*parsers: ArgumentParser) -> None:
    for parser in parsers:
        parser.add_argument("--json", action="store_true", help="print JSON")


def _add_role_option(*parsers: ArgumentParser) -> None:
    for parser in parsers:
        parser.add_argument("--role", choices=["main", "subagent"], default="main", help="the agent's role")


def _add_read_commands(subparsers: Any) -> None:
    get = _add_command(
        subparsers,
        "get",
        lambda options: run_get(options),
        "Print web pages as Markdown",
        "get https://example.com/ --ask",
        "get https://example.com/manual --prompt 'How do I reset it?'",
        "get https://example.com/paper.pdf -o paper.md",
    )
    get.add_argument("urls", nargs="+", metavar="URL")
    filters = get.add_mutually_exclusive_group()
    filters.add_argument("--prompt", help="print only the passages that match PROMPT")
    filters.add_argument("--find", metavar="TEXT", help="print only the context of each occurrence of TEXT")
    get.add_argument("--offset", type=int, metavar="N", help="start at character N")
    get.add_argument(
        "--max-chars", type=int, metavar="N", help="truncate each page (default: no limit, or one window with --json)"
    )
    get.add_argument("--render-js", action=BooleanOptionalAction, help="force or prevent rendering in a browser")
    get.add_argument("--signed-in", action="store_true", help="read with your browser's session")
    get.add_argument("--no-cache", action="store_true", help="bypass the page cache")
    _add_role_option(get)

    convert = _add_command(
        subparsers,
        "convert",
        lambda options: run_convert(options),
        "Convert a saved page or PDF",
        "convert page.html --url https://example.com/",
    )
    convert.add_argument("file", nargs="?", default="-", metavar="FILE", help="default: standard input")
    convert.add_argument("--url", help="the base URL for the page's relative links")
    convert.add_argument("--explain", action="store_true", help="show why each block was kept or dropped")
    for parser in (get, convert):
        parser.add_argument("--full-page", action="store_true", help="keep all visible content, including navigation")
        parser.add_argument("-o", "--output", metavar="FILE", help="write to FILE")

    search = _add_command(
        subparsers, "search", lambda options: run_search(options), "Search the web", "search python asyncio timeout"
    )
    search.add_argument("query", nargs="+", metavar="QUERY")
    search.add_argument("--max-results", type=int, metavar="N", help="print at most N results")
    for parser in (get, search):
        parser.add_argument("--ask", action="store_true", help="respond to approval requests in this terminal")
    _add_json_option(get, convert, search)


def _add_tool_commands(subparsers: Any) -> None:
    tools = _add_command(
        subparsers,
        "tools",
        lambda options: run_tools(options),
        "List the tools, or export their schemas",
        "tools --json",
    )
    _add_json_option(tools)
    tools.add_argument(
        "--format", choices=["openai", "anthropic", "mcp"], default="openai", help="the schema format for --json"
    )
    mcp = _add_command(
        subparsers,
        "mcp",
        lambda options: run_mcp(options),
        "Serve MCP on standard input and output",
        "mcp --role subagent",
    )
    mcp.add_argument("--tools", metavar="A,B", help="offer only these tools")
    _add_role_option(tools, mcp)


def _add_consent_commands(subparsers: Any) -> None:
    approve = _add_command(
        subparsers,
        "approve",
        lambda options: run_approve(options),
        "Respond to pending approval requests in this terminal",
        "approve --watch",
    )
    approve.add_argument("--watch", action="store_true", help="keep waiting for new requests")
    ui = _add_command(
        subparsers,
        "ui",
        lambda options: run_ui(options),
        "Open the page of approval requests, grants and activity",
        "ui --print-url",
    )
    ui.add_argument("--print-url", action="store_true", help="print the page's one-time link instead")
    log = _add_command(subparsers, "log", lambda options: run_log(options), "Show recent activity", "log -n 200 --json")
    log.add_argument("-n", "--lines", type=int, default=30, metavar="N", help="entry count (default: 30; 0 for all)")
    _add_json_option(log)


def _add_policy_commands(subparsers: Any) -> None:
    policy = _add_command(
        subparsers,
        "policy",
        lambda options: run_list(options),
        "Manage the host lists",
        "policy allow example.com",
        "policy allow --local localhost:3000",
        "policy check https://example.com/ --json",
    )
    policy.set_defaults(json=False)
    actions = policy.add_subparsers(title="actions", metavar="ACTION")
    _add_json_option(_add_command(actions, "list", lambda options: run_list(options), "Show every rule and grant"))
    allow = _add_command(actions, "allow", lambda options: run_allow(options), "Allow hosts and their subdomains")
    allow.add_argument("--local", action="store_true", help="allow a private HOST:PORT")
    deny = _add_command(actions, "deny", lambda options: run_deny(options), "Deny hosts and their subdomains")
    forget = _add_command(actions, "forget", lambda options: run_forget(options), "Remove the rules for hosts")
    for parser in (allow, deny, forget):
        parser.add_argument("hosts", nargs="+", metavar="HOST")
        parser.add_argument("--tool", help="change only this tool's list")
    check = _add_command(
        actions, "check", lambda options: run_check(options), "Show the decision for URLs, with no request or DNS query"
    )
    check.add_argument("urls", nargs="+", metavar="URL")
    check.add_argument("--tool", default="web_retrieve", help="use this tool's rules (default: web_retrieve)")
    _add_json_option(check)


def _add_daemon_commands(subparsers: Any) -> None:
    _add_command(subparsers, "start", lambda _: run_start(), "Start the host in the background")
    _add_command(subparsers, "stop", lambda _: run_stop(), "Stop the host")
    _add_command(subparsers, "serve", lambda _: run_serve(), "Run the host in the foreground")
    status = _add_command(
        subparsers, "status", lambda options: run_status(options), "Show the host's URL and the attached browsers"
    )
    _add_json_option(status)


def _add_install_commands(subparsers: Any) -> None:
    install = _add_command(
        subparsers,
        "install",
        lambda options: run_install(options),
        "Register the native host with your browsers",
        "install --start",
        "install --browser chrome --profile-dir ~/work-profile",
    )
    uninstall = _add_command(
        subparsers,
        "uninstall",
        lambda options: run_uninstall(options),
        "Unregister the native host from your browsers, and stop it",
        "uninstall",
        "uninstall --browser firefox",
    )
    for parser in (install, uninstall):
        parser.add_argument("--browser", metavar="NAME", help="only chrome, chromium, edge, brave or firefox")
        parser.add_argument("--profile-dir", metavar="DIR", help="for a browser started with --user-data-dir")
    install.add_argument("--start", action="store_true", help="also restart the host, and verify it with a read")
    doctor = _add_command(
        subparsers,
        "doctor",
        lambda options: run_doctor(options),
        "Check every component from the config to the browser",
        "doctor",
        "doctor --json",
    )
    _add_json_option(doctor)
