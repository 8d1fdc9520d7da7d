"""Run the checks in dependency order, and skip those that depend on a failed one."""

from collections.abc import Iterator
from typing import Any

from pagegate.config.loader import ConfigFile
from pagegate.config.settings import Settings
from pagegate.core.errors import SetupError
from pagegate.doctor.browser_checks import check_extensions, check_headless, check_manifests, check_relay, check_render
from pagegate.doctor.host_checks import OwnerFactory, check_config, check_host, check_read, check_token
from pagegate.doctor.result import CheckResult
from pagegate.install.platform import Platform
from pagegate.system import paths


def run_checks(connect_owner: OwnerFactory, platform: Platform) -> Iterator[CheckResult]:
    """`connect_owner` must start the host if it is not running."""
    try:
        settings = ConfigFile(paths.get_config_file()).load()
    except SetupError as error:
        yield CheckResult("config", "broken", str(error), "Correct the file. Every read is refused until then.")
        yield from _skip_checks("Requires a valid config", "host")
        yield from _run_checks_without_host(platform)
        return
    yield check_config(settings)
    host_result, status = check_host(connect_owner)
    yield host_result
    if host_result.state == "broken":
        yield from _run_checks_without_host(platform)
        return
    yield check_token()
    yield from check_manifests(platform)
    yield check_relay(platform)
    yield from check_extensions(status["browsers"], platform)
    yield from _run_read_checks(connect_owner, settings, status)


def _run_checks_without_host(platform: Platform) -> Iterator[CheckResult]:
    yield from check_manifests(platform)
    yield from _skip_checks("Requires a working host", "token", "relay", "extension", "read", "render", "headless")


def _run_read_checks(connect_owner: OwnerFactory, settings: Settings, status: dict[str, Any]) -> Iterator[CheckResult]:
    if status["paused"]:
        yield from _skip_checks("The host is paused", "read", "render", "headless")
        return
    read_result = check_read(connect_owner)
    yield read_result
    if read_result.state == "broken":
        yield from _skip_checks("Requires a successful read", "render", "headless")
    elif (status["js_rendering_mode"] or settings.js_rendering_mode) == "disabled":
        yield from _skip_checks("js_rendering_mode is disabled", "render", "headless")
    else:
        yield check_render(connect_owner)
        yield check_headless(connect_owner, settings)


def _skip_checks(reason: str, *names: str) -> list[CheckResult]:
    return [CheckResult(name, "skipped", reason) for name in names]
