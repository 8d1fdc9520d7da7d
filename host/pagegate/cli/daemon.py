"""`pagegate start`, `stop`, `serve` and `status`."""

import os
import signal
import time
from argparse import Namespace
from contextlib import suppress
from typing import Any

from pagegate.cli.terminal import EXIT_FAILURE, format_json, print_output, sanitize_line
from pagegate.client.connection import START_TIMEOUT_SECONDS, HostNotRunningError, connect, find_running_host
from pagegate.client.owner import OwnerClient
from pagegate.core.errors import SetupError
from pagegate.system import paths
lazy from pagegate.install.extension_files import get_unpacked_dir, is_unpacked_current
lazy from pagegate.install.instructions import INCOGNITO_BLOCKERS
lazy from pagegate.install.manifests import get_chromium_extension_id
lazy from pagegate.install.relay_locks import KILL_SIGNAL, is_locked
lazy from pagegate.server.process import run_host

STOP_TIMEOUT_SECONDS = 10  # For each signal.
POLL_INTERVAL_SECONDS = 0.02


def run_start() -> None:
    with connect() as socket:
        print_output(f"The host is running at ws://127.0.0.1:{socket.remote_address[1]}/")


def run_stop() -> None:
    print_output("The host has stopped." if stop_host() else "The host is not running.")


def run_serve() -> int:
    return run_host(foreground=True)


def run_status(options: Namespace) -> int:
    try:
        with OwnerClient() as owner:
            host_status, host = owner.call("status"), find_running_host()
    except HostNotRunningError:
        host_status, host = {"browsers": []}, None
    status = {
        "running": host is not None,
        "url": host and host.url,
        "pid": host and host.pid,
        **host_status,
        "token_file": str(paths.get_token_file()),
        "config_file": str(paths.get_config_file()),
        "log_file": str(paths.get_log_file()),
        "extension_dir": str(get_unpacked_dir() if is_unpacked_current() else paths.get_extension_dir()),
        "extension_id": get_chromium_extension_id(),
    }
    print_output(format_json(status) if options.json else format_status(status))
    return 0 if host else EXIT_FAILURE


def format_status(status: dict[str, Any]) -> str:
    fields = status | {"browsers": ", ".join(map(_format_browser, status["browsers"])) or "none attached"}
    lines = []
    for name, value in fields.items():
        if isinstance(value, bool):
            value = "yes" if value else "no"
        if value is not None:
            lines.append(sanitize_line(f"{name.replace('_', ' '):16} {value}"))
    return "\n".join(lines)


def _format_browser(browser: dict[str, Any]) -> str:
    if browser["error"]:
        return str(browser["error"])
    if blocker := browser.get("incognito_blocker"):
        return f"{browser['name']} (anonymous pages render headless: {INCOGNITO_BLOCKERS[blocker].cause})"
    return str(browser["name"])


def stop_host() -> bool:
    """Return False if no host was running. Uses signals, which work with a lost token or a host of another version."""
    lock_file = paths.get_lock_file()
    deadline = time.monotonic() + START_TIMEOUT_SECONDS
    while is_locked(lock_file) and not find_running_host():  # A starting host takes the lock before it writes its PID.
        if time.monotonic() > deadline:
            raise SetupError(
                f"A host holds {lock_file}, but did not start within {START_TIMEOUT_SECONDS} s. Kill its process."
            )
        time.sleep(POLL_INTERVAL_SECONDS)
    host = find_running_host()
    if host is None or not is_locked(lock_file):  # If the lock is free, another process has reused the PID.
        return False
    for signal_number in (signal.SIGTERM, KILL_SIGNAL):
        with suppress(ProcessLookupError):
            os.kill(host.pid, signal_number)
        deadline = time.monotonic() + STOP_TIMEOUT_SECONDS
        while time.monotonic() < deadline:
            if not is_locked(lock_file) or find_running_host() not in (None, host):
                return True
            time.sleep(POLL_INTERVAL_SECONDS)
    raise SetupError(f"The host with PID {host.pid} did not exit after it was killed.")
