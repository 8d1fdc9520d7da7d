"""`pagegate install`, `uninstall` and `doctor`."""

import shutil
import sys
import sysconfig
from argparse import Namespace
from pathlib import Path
from textwrap import indent

from pagegate.cli.terminal import EXIT_SETUP_ERROR, format_json, print_error, print_output
from pagegate.core.errors import Failure, SetupError
from pagegate.doctor.result import CheckResult
from pagegate.install.browsers import BROWSERS, CHROMIUM, Browser
from pagegate.install.detection import detect_browsers, list_sandbox_warnings
from pagegate.install.extension_files import get_unpacked_dir, remove_unpacked_extension, unpack_extension
from pagegate.install.instructions import format_mcp_configs, list_incognito_steps, list_load_steps
from pagegate.install.platform import Platform
from pagegate.install.registrations import (
    Registration,
    add_registration,
    create_registration,
    list_registrations,
    quarantine_corrupt_registrations,
    refresh_launcher,
    remove_registrations,
)
from pagegate.install.relay_locks import stop_relays
from pagegate.system import paths
lazy from pagegate.browser.headless.profile import remove_stale_profiles
lazy from pagegate.cli.daemon import stop_host
lazy from pagegate.client.owner import OwnerClient
lazy from pagegate.doctor.checks import run_checks
lazy from pagegate.doctor.host_checks import check_host, check_read, check_token

STATE_COLUMN_WIDTH = 9
NAME_COLUMN_WIDTH = 10


def run_install(options: Namespace) -> int:
    platform = Platform.detect()
    selected = _parse_selection(options, platform)
    _recover_registrations("register each again with `pagegate install --profile-dir DIR`")
    if selected:
        requested = [selected]
    else:
        detected = [create_registration(browser, platform) for browser in detect_browsers(platform)]
        requested = list(dict.fromkeys([*detected, *list_registrations()]))
    is_extension_replaced = unpack_extension()
    refresh_launcher(platform)  # `requested` is empty if the only registered profile is on an unmounted drive.
    registered = [registration for registration in requested if _try_add_registration(registration, platform)]
    if not requested:
        print_output("No browser was found. Pagegate works without one. After installing one, run `pagegate install`.")
    for warning in list_sandbox_warnings(platform):
        print_output(f"Note: {warning}")
    if options.start:
        _restart_host()
    _print_next_steps([registration.browser for registration in registered], platform, is_extension_replaced)
    return 0 if registered == requested else EXIT_SETUP_ERROR


def run_uninstall(options: Namespace) -> int:
    platform = Platform.detect()
    selected = _parse_selection(options, platform)
    _recover_registrations("unregister each with `pagegate uninstall --profile-dir DIR`")
    if selected is None:
        requested = [*(create_registration(browser, platform) for browser in BROWSERS.values()), *list_registrations()]
    elif options.profile_dir:
        requested = [selected]
    else:
        requested = [selected, *(other for other in list_registrations() if other.browser == selected.browser)]
    # Remove the manifests first, so that no browser restarts a relay or the host.
    removed_paths, errors = remove_registrations(requested, platform)
    for path in removed_paths:
        print_output(f"Removed {path}")
    for error in errors:
        print_error(f"{error.filename} could not be removed: {error.strerror}. Delete it manually.")
    if not (removed_paths or errors):
        print_output("There was no manifest to remove.")
    stop_relays()
    if selected and (remaining := list_registrations()):
        print_output(f"Still registered: {', '.join(registration.label for registration in remaining)}.")
    else:
        _finish_uninstall()
    return EXIT_SETUP_ERROR if errors else 0


def run_doctor(options: Namespace) -> int:
    results = []
    for result in run_checks(_connect_owner, Platform.detect()):
        results.append(result)
        if not options.json:
            _print_check_result(result)
    failed_names = dict.fromkeys(result.name for result in results if result.state == "broken")
    if options.json:
        print_output(format_json([result.serialize() for result in results]))
    else:
        print_output(f"\nFailed checks: {', '.join(failed_names)}." if failed_names else "\nNo check failed.")
    return EXIT_SETUP_ERROR if failed_names else 0


def _parse_selection(options: Namespace, platform: Platform) -> Registration | None:
    """Return the registration that --browser and --profile-dir select, or None if neither is given."""
    if options.browser is None and options.profile_dir is None:
        return None
    # The manifest is identical for every browser that reads one from --profile-dir.
    browser = CHROMIUM if options.browser is None else BROWSERS.get(options.browser.lower())
    if browser is None:
        raise Failure("invalid_arguments", f"--browser must be one of {', '.join(BROWSERS)}, not {options.browser!r}.")
    profile_dir = None if options.profile_dir is None else _resolve_profile_dir(options.profile_dir)
    return create_registration(browser, platform, profile_dir)


def _resolve_profile_dir(argument: str) -> Path:
    if not argument:
        raise Failure("invalid_arguments", "--profile-dir is empty.")
    try:
        directory = Path(argument).expanduser().resolve()
    except RuntimeError as error:  # An unknown `~user`.
        raise Failure("invalid_arguments", f"--profile-dir {argument!r} cannot be resolved: {error}") from None
    # chrome://version shows one profile's path, but manifests belong in its parent, the user data directory.
    is_profile_path = (directory / "Preferences").exists() and (directory.parent / "Local State").exists()
    return directory.parent if is_profile_path else directory


def _recover_registrations(profile_remedy: str) -> None:
    if backup := quarantine_corrupt_registrations():
        print_error(
            f"registrations.json was corrupt, and is now {backup}. If you had registered profiles, {profile_remedy}."
        )


def _try_add_registration(registration: Registration, platform: Platform) -> bool:
    try:
        add_registration(registration, platform)
    except OSError as error:  # One unwritable directory must not prevent the other registrations.
        print_error(f"{registration.browser.name} could not be registered. {error.filename}: {error.strerror}.")
        return False
    print_output(f"Registered with {registration.browser.name}: {registration.location.path}")
    return True


def _restart_host() -> None:
    """Replace the relays and the host, which may run the previous release. Raise SetupError if a check then fails."""
    stop_relays()  # First, because a relay restarts a host that is killed.
    stop_host()
    host_result, status = check_host(_connect_owner)
    _require_success(host_result)
    _require_success(check_token())
    if not status["paused"]:
        _require_success(check_read(OwnerClient))


def _require_success(result: CheckResult) -> None:
    message = f"{result.detail} {result.remedy}".strip()
    if result.state == "broken":
        raise SetupError(f"The {result.name} check failed. {message}")
    print_output(f"Checked the {result.name}: {message}")


def _print_next_steps(browsers: list[Browser], platform: Platform, is_extension_replaced: bool) -> None:
    steps = []
    if browsers:
        heading = "Load the extension."
        if is_extension_replaced:
            heading = "The extension has changed: press Reload in each browser that has it, or load it."
        steps.append("\n".join([heading, *list_load_steps(browsers, get_unpacked_dir())]))
        steps += list_incognito_steps(browsers)
    steps.append("Connect an agent.\n" + format_mcp_configs(platform, _get_pagegate_command()))
    steps.append("Read a page: pagegate get https://example.com/ --ask\nIf anything fails: pagegate doctor")
    for number, step in enumerate(steps, 1):
        print_output(f"\n{number}. {indent(step, '   ').lstrip()}")


def _get_pagegate_command() -> list[str]:
    executable = shutil.which("pagegate", path=sysconfig.get_path("scripts"))
    return [executable] if executable else [sys.executable, "-P", "-m", "pagegate"]


def _finish_uninstall() -> None:
    if stop_host():
        print_output("The host has stopped.")
    remove_stale_profiles()
    remove_unpacked_extension()
    print_output("Remove the extension on each browser's extensions page.")
    print_output(f"Kept: your config ({paths.get_config_file()}), and the tokens and logs in {paths.get_state_dir()}.")


def _connect_owner() -> OwnerClient:
    return OwnerClient(start=True)


def _print_check_result(result: CheckResult) -> None:
    state = "BROKEN" if result.state == "broken" else result.state
    columns = f"{state:{STATE_COLUMN_WIDTH}}{result.name:{NAME_COLUMN_WIDTH}}"
    message = "\n".join(filter(None, [result.detail, result.remedy]))
    print_output(columns + message.replace("\n", "\n" + " " * len(columns)))
    sys.stdout.flush()  # The next check may take seconds.
