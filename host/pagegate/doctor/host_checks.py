"""Checks of what every read requires: the config, the host, the token, and fetching and converting a page."""

import sys
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any, Protocol

from pagegate.client.connection import find_running_host
from pagegate.client.sync_client import Client
from pagegate.core.errors import Failure, SetupError
from pagegate.doctor.result import REINSTALL_REMEDY, RESTART_REMEDY, CheckResult
from pagegate.doctor.sample_page import serve_sample_page
from pagegate.system import paths
from pagegate.version import __version__
lazy from pagegate.config.settings import Settings
lazy from pagegate.fetch.response import Via


class OwnerSession(Protocol):
    def call(self, method: str, **params: Any) -> Any: ...


type OwnerFactory = Callable[[], AbstractContextManager[OwnerSession, None]]


def check_config(settings: Settings) -> CheckResult:
    file = paths.get_config_file()
    if not (settings.enabled and settings.tools):
        cause = "tools is empty" if settings.enabled else "enabled is false"
        return CheckResult("config", "note", f"Agents see no tools, because {cause}.", f"Change it in {file}.")
    return CheckResult("config", "ok", str(file) if file.exists() else f"Using the defaults: {file} does not exist")


def check_host(connect_owner: OwnerFactory) -> tuple[CheckResult, dict[str, Any]]:
    """Also return the host's status, with the settings page's `js_rendering_mode` added, for the later checks."""
    try:
        with connect_owner() as owner:
            status = owner.call("status") | {"js_rendering_mode": owner.call("state")["settings"]["js_rendering_mode"]}
    except (SetupError, OSError) as error:
        # The message of an expected error includes its remedy. A traceback does not.
        return CheckResult("host", "broken", str(error), REINSTALL_REMEDY if "Traceback" in str(error) else ""), {}
    return _evaluate_status(status), status


def _evaluate_status(status: dict[str, Any]) -> CheckResult:
    if status["version"] != __version__:
        detail = f"The running host is version {status['version']}, but {__version__} is installed."
        return CheckResult("host", "broken", detail, RESTART_REMEDY)
    if status["paused"]:
        return CheckResult("host", "note", "The host is paused, and refuses every read.", "Resume it in `pagegate ui`.")
    host = find_running_host()
    return CheckResult("host", "ok", f"Version {__version__} at {host and host.url}")


def check_token() -> CheckResult:
    try:
        with Client("Self-test") as client:
            tool_names = [tool["name"] for tool in client.tools()]
    except (SetupError, Failure, OSError) as error:
        return CheckResult("token", "broken", str(error))
    for file in (paths.get_token_file(), paths.get_owner_token_file()):
        if sys.platform != "win32" and file.stat().st_mode & 0o077:
            remedy = f"{RESTART_REMEDY} The restart replaces the token."
            return CheckResult("token", "broken", f"{file} is accessible to other users.", remedy)
    return CheckResult("token", "ok", f"An agent can authenticate, and sees {', '.join(tool_names) or 'no tools'}")


def check_read(connect_owner: OwnerFactory) -> CheckResult:
    if error := run_self_test(connect_owner, "http"):
        return CheckResult("read", "broken", error, f"See {paths.get_log_file()}. {REINSTALL_REMEDY}")
    return CheckResult("read", "ok", "A loopback page was converted to Markdown")


def run_self_test(connect_owner: OwnerFactory, via: Via) -> str | None:
    """Have the host read a page that this process serves. Return the error message, or None on success."""
    try:
        with serve_sample_page(requires_script=via != "http") as (port, nonce), connect_owner() as owner:
            has_nonce = owner.call("self_test", port=port, nonce=nonce, via=via)
    except SetupError as error:
        return str(error)
    return None if has_nonce else "The sample page's Markdown does not contain the expected text."
