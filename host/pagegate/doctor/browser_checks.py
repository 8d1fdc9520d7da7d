"""Checks of the path between the host and a browser: the manifests, the relay, the extension and both renderers."""

import json
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pagegate.browser.headless.process import find_chromium
from pagegate.config.settings import Settings
from pagegate.core.errors import SetupError
from pagegate.doctor.host_checks import OwnerFactory, run_self_test
from pagegate.doctor.result import INSTALL_REMEDY, REINSTALL_REMEDY, CheckResult
from pagegate.install.browsers import CHROMIUM
from pagegate.install.detection import detect_browsers, list_sandbox_warnings
from pagegate.install.extension_files import get_unpacked_dir, is_unpacked_current
from pagegate.install.instructions import (
    INCOGNITO_BLOCKERS,
    INCOGNITO_EXPLANATION,
    list_incognito_steps,
    list_load_steps,
)
from pagegate.install.manifests import find_manifest_error, get_launcher_path
from pagegate.install.platform import Platform
from pagegate.install.registrations import create_registration, has_registrations, list_registrations
from pagegate.system import paths
from pagegate.version import __version__

RELOAD_REMEDY = "Run `pagegate install`, then press Reload under Pagegate on the browser's extensions page."
RELAY_TIMEOUT_SECONDS = 45
MAX_NATIVE_MESSAGE_BYTES = 1 << 20  # The browsers' limit. Stray text, parsed as a length prefix, exceeds it.


def check_manifests(platform: Platform) -> Iterator[CheckResult]:
    try:
        registered = list_registrations()
    except SetupError as error:
        yield CheckResult("manifest", "broken", str(error), INSTALL_REMEDY)
        return
    detected = [create_registration(browser, platform) for browser in detect_browsers(platform)]
    for registration in dict.fromkeys([*registered, *detected]):
        browser, location = registration.browser, registration.location
        manifest_error = find_manifest_error(location, browser.family, get_launcher_path(platform))
        if manifest_error is None:
            yield CheckResult("manifest", "ok", f"{browser.name}: {location.path}")
        elif registered and registration not in registered:  # The user may have omitted it with --browser.
            remedy = f"To use it, run `pagegate install --browser {browser.key}`."
            yield CheckResult("manifest", "note", f"{browser.name} is not registered.", remedy)
        else:
            yield CheckResult("manifest", "broken", f"{browser.name}: {manifest_error}", INSTALL_REMEDY)
    if not (registered or detected):
        yield CheckResult("manifest", "note", "No browser was found.", "Install one, then run `pagegate install`.")


def check_relay(platform: Platform) -> CheckResult:
    launcher = get_launcher_path(platform)
    if not (launcher.exists() or has_registrations()):
        return CheckResult("relay", "skipped", "No browser is registered")
    try:
        relay_error = _probe_launcher(launcher)
    except OSError as error:
        relay_error = f"The launcher cannot be executed: {error.strerror}."
    if relay_error:
        return CheckResult("relay", "broken", f"{launcher}: {relay_error}", INSTALL_REMEDY)
    return CheckResult("relay", "ok", f"{launcher} connects to the host")


def _probe_launcher(launcher: Path) -> str | None:
    """Run `launcher` as a browser does. Return an error message, or None if the relay connects to the host."""
    with (
        tempfile.TemporaryFile() as stderr_file,
        subprocess.Popen(
            [launcher], cwd=launcher.parent, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=stderr_file
        ) as relay,
    ):
        assert relay.stdout
        kill_timer = threading.Timer(RELAY_TIMEOUT_SECONDS, relay.kill)
        kill_timer.start()
        try:
            length_prefix = relay.stdout.read(4)
            message_length = int.from_bytes(length_prefix, sys.byteorder)
            if message_length > MAX_NATIVE_MESSAGE_BYTES:
                text = length_prefix.decode(errors="replace")
                return f"The launcher prints text ({text!r}…) to standard output, so browsers close the connection."
            if length_prefix:
                return _parse_connection_error(relay.stdout.read(message_length))
        finally:
            kill_timer.cancel()
            relay.kill()
        stderr_file.seek(0)
        return f"The relay sent no message. {_get_last_line(stderr_file.read())}".strip()


def _parse_connection_error(first_message: bytes) -> str | None:
    try:
        params = json.loads(first_message)["params"]
        return None if params["connected"] else f"The relay cannot connect to the host. {params['error']}"
    except ValueError, KeyError, TypeError:
        return "The first message is not the relay's connection status."


def check_extensions(attached_browsers: list[dict[str, Any]], platform: Platform) -> Iterator[CheckResult]:
    unpacked_dir = get_unpacked_dir()
    if unpacked_dir.exists() and not is_unpacked_current():
        yield CheckResult("extension", "broken", f"{unpacked_dir} differs from this release's files.", RELOAD_REMEDY)
    for browser in attached_browsers:
        if browser["version"] == __version__:
            yield CheckResult("extension", "ok", f"Version {__version__} in {browser['name']}")
        else:
            detail = f"{browser['name']} runs version {browser['version']}, but the host is version {__version__}."
            yield CheckResult("extension", "broken", detail, RELOAD_REMEDY)
    if not attached_browsers:
        browsers = detect_browsers(platform) or [CHROMIUM]
        first_step = "Open your browser." if unpacked_dir.exists() else INSTALL_REMEDY
        steps = [
            f"{first_step} If the extension is not loaded yet:",
            *list_load_steps(browsers, unpacked_dir),
            *list_incognito_steps(browsers),
            *list_sandbox_warnings(platform),
        ]
        detail = "No browser is attached, so signed-in reads are unavailable."
        yield CheckResult("extension", "note", detail, "\n".join(steps))


def check_render(connect_owner: OwnerFactory) -> CheckResult:
    """Render the sample page anonymously in the serving browser. An incognito blocker is a note, not a failure."""
    browser = _find_serving_browser(connect_owner)
    if browser is None:
        return CheckResult("render", "skipped", "Requires the extension")
    # "user_window" is transient, so only a render shows whether it still applies.
    if browser.get("incognito_blocker") not in (None, "user_window"):
        return _create_incognito_note(browser)
    error = run_self_test(connect_owner, "extension")
    if error is None:
        return CheckResult("render", "ok", "The extension ran a page's script")
    browser = _find_serving_browser(connect_owner)
    if browser and browser.get("incognito_blocker"):
        return _create_incognito_note(browser)
    return CheckResult("render", "broken", error, "Reload the extension, and check that it has access to all sites.")


def _find_serving_browser(connect_owner: OwnerFactory) -> dict[str, Any] | None:
    with connect_owner() as owner:
        return next((browser for browser in owner.call("status")["browsers"] if browser["serving"]), None)


def _create_incognito_note(browser: dict[str, Any]) -> CheckResult:
    blocker = INCOGNITO_BLOCKERS[browser["incognito_blocker"]]
    detail = f"Skipped: {browser['name']} cannot render anonymous pages, because {blocker.cause}."
    return CheckResult("render", "note", detail, f"{blocker.remedy}\n{INCOGNITO_EXPLANATION}")


def check_headless(connect_owner: OwnerFactory, settings: Settings) -> CheckResult:
    executable = find_chromium(settings.chromium_path)
    remedy = f"Set chromium_path in {paths.get_config_file()} to a working Chrome, Chromium, Edge or Brave."
    if executable is None and settings.chromium_path:
        return CheckResult("headless", "broken", f"{settings.chromium_path} is not an executable.", remedy)
    if executable is None:
        detail = "No Chromium was found, so only the extension can render pages."
        remedy = "Install Chrome or Chromium, or set chromium_path in the config."
        return CheckResult("headless", "note", detail, remedy)
    if error := run_self_test(connect_owner, "headless"):
        remedy = f"See {paths.get_log_file()}.\n{remedy}"
        return _check_playwright_driver() or CheckResult("headless", "broken", f"{executable}: {error}", remedy)
    return CheckResult("headless", "ok", f"{executable} ran a page's script")


def _check_playwright_driver() -> CheckResult | None:
    """Return a result only on failure. The driver is a bundled Node.js, whose errors do not reach the host's log."""
    process = subprocess.run([sys.executable, "-P", "-m", "playwright", "--version"], capture_output=True)
    if process.returncode == 0:
        return None
    cause, remedy = _get_last_line(process.stderr), REINSTALL_REMEDY
    if "libatomic" in cause:
        remedy = "Install libatomic (on Debian or Ubuntu: sudo apt install libatomic1)."
    return CheckResult("headless", "broken", f"Playwright's driver does not start: {cause}", remedy)


def _get_last_line(stderr: bytes) -> str:
    return stderr.decode(errors="replace").strip().rpartition("\n")[2]
