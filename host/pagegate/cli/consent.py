"""`pagegate approve`, `ui` and `log`."""

import sys
import threading
import time
from argparse import Namespace
from contextlib import suppress
from typing import Any
lazy import termios

from pagegate.cli.terminal import EXIT_APPROVAL_PENDING, format_json, print_error, print_output, sanitize_line
from pagegate.core.errors import SetupError
from pagegate.system import paths
lazy from pagegate.client.connection import find_running_host
lazy from pagegate.client.owner import OwnerClient
lazy from pagegate.consent.activity import read_activity
lazy from pagegate.server.page_launcher import open_in_browser

type SerializedRequest = dict[str, Any]

SKIP_KEY = "s"
ANONYMOUS_RESPONSES = frozendict(a="once", h="hour", A="always", d="deny", D="always_deny")
ANONYMOUS_MENU = "[a] allow once  [h] for 1 hour  [A] always  [d] deny  [D] always deny  [s] skip: "
SIGNED_IN_RESPONSES = frozendict(d="deny")
SIGNED_IN_MENU = "Only the extension's page can allow this.  [d] deny  [s] skip: "
NO_REQUESTS_MESSAGE = "No approval request is pending."


def run_approve(options: Namespace) -> int:
    if not (options.watch or find_running_host()):
        print_error(NO_REQUESTS_MESSAGE)
        return 0
    with OwnerClient(start=options.watch) as owner:
        owner.watch_state()
        try:
            if _handle_requests(owner, watch=options.watch) == 0:
                print_error(NO_REQUESTS_MESSAGE)
        except EOFError:
            print_error("Standard input ended with no response, so the approval request is still pending.")
            return EXIT_APPROVAL_PENDING
    return 0


def run_ui(options: Namespace) -> None:
    with OwnerClient(start=True) as owner:
        if not options.print_url:
            # This process opens the page, because the host may have been started with no display.
            if open_in_browser(owner.call("page_file")):
                print_error("The page is opening in your browser. If it does not, add --print-url.")
                return
            print_error("No browser was found. Open this one-time link:")
        print_output(owner.call("page_link"))


def run_log(options: Namespace) -> None:
    for entry in read_activity(paths.get_state_dir(), max(0, options.lines) or None):
        print_output(format_json(entry, indent=None) if options.json else _format_activity_entry(entry))


def start_approval_thread(agent_name: str) -> None:
    """Show the approval requests of `agent_name` in this terminal until the process exits."""
    owner = OwnerClient(start=True)
    owner.watch_state()

    def handle_requests() -> None:
        with owner, suppress(EOFError, SetupError):
            _handle_requests(owner, watch=True, agent_name=agent_name)

    threading.Thread(target=handle_requests, daemon=True).start()


def _handle_requests(owner: OwnerClient, *, watch: bool, agent_name: str | None = None) -> int:
    """Show each pending request once, and return their count. With `watch`, wait for more instead of returning."""
    shown_ids: set[str] = set()
    while True:
        requests = [
            request
            for request in owner.call("state")["requests"]
            if request["id"] not in shown_ids and (agent_name is None or agent_name in request["agents"])
        ]
        if requests:
            shown_ids.add(requests[0]["id"])
            _handle_request(owner, requests[0])
        elif watch:
            owner.wait_for_change()
        else:
            return len(shown_ids)


def _handle_request(owner: OwnerClient, request: SerializedRequest) -> None:
    _print_request(request)
    if response := _read_response(is_anonymous=request["identity"] == "anonymous"):
        try:
            owner.call("respond", id=request["id"], response=response, shown_count=len(request["urls"]))
        except SetupError as error:
            print_error(str(error))


def _print_request(request: SerializedRequest) -> None:
    is_anonymous = request["identity"] == "anonymous"
    target = f"{request['host']} anonymously" if is_anonymous else f"{request['origin']} SIGNED IN AS YOU"
    agents = ", ".join(f'"{agent}"' for agent in request["agents"])
    lines = [f"{agents} wants to read {target}, with {', '.join(request['tools'])}:"]
    lines += [f"  {url}" for url in request["urls"]]
    if request["redirected_from"]:
        lines.append(f"  (redirected from {request['redirected_from']})")
    print("", *map(sanitize_line, lines), sep="\n", file=sys.stderr)


def _read_response(*, is_anonymous: bool) -> str | None:
    """Return None if the user skips the request. Raise EOFError at the end of standard input."""
    if sys.platform != "win32" and sys.stdin.isatty():
        termios.tcflush(sys.stdin, termios.TCIFLUSH)  # Input typed before the request appeared must not approve it.
    menu, responses = (ANONYMOUS_MENU, ANONYMOUS_RESPONSES) if is_anonymous else (SIGNED_IN_MENU, SIGNED_IN_RESPONSES)
    while True:
        print(menu, end="", file=sys.stderr, flush=True)
        if not (line := sys.stdin.readline()):
            raise EOFError
        if (key := line.strip()) in (*responses, SKIP_KEY):
            return responses.get(key)


def _format_activity_entry(entry: dict[str, Any]) -> str:
    timestamp = time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(entry["time"]))
    identity = "" if entry["identity"] == "anonymous" else ", signed in"
    caller = f"{entry['agent']}, {entry['tool']}{identity}"
    return sanitize_line(f"{timestamp}  {entry['verdict']:6} {entry['url']}  [{caller}]  {entry['by']}")
