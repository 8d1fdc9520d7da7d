"""Detect the installed browsers, and the sandboxes that prevent a browser from starting a native host."""

import shutil

from pagegate.install.browsers import BROWSERS, FIREFOX, Browser, get_data_dir, list_app_bundles
from pagegate.install.platform import Platform

WSL_WARNING = (
    "This is WSL, and a browser on Windows cannot start a native host that is registered here. "
    "Use a Linux browser inside WSL, or install Pagegate on Windows."
)
FIREFOX_SNAP_WARNING = (
    "Firefox is a Snap, which starts native hosts through the desktop portal. "
    "Choose Allow in the portal's dialog about Pagegate. If no dialog appears, use Mozilla's own package."
)


def detect_browsers(platform: Platform) -> list[Browser]:
    return [
        browser
        for browser in BROWSERS.values()
        if _has_executable(browser, platform) or _has_profile(browser, platform)
    ]


def list_sandbox_warnings(platform: Platform) -> list[str]:
    """Return a warning for each reason why a browser may be unable to start a registered native host."""
    if platform.system != "linux":
        return []
    warnings = [WSL_WARNING] if _is_wsl(platform) else []
    for browser in BROWSERS.values():
        if _is_snap(browser, platform):
            warnings.append(FIREFOX_SNAP_WARNING if browser is FIREFOX else _format_sandbox_warning(browser, "Snap"))
        if _is_flatpak(browser, platform):
            warnings.append(_format_sandbox_warning(browser, "Flatpak"))
    return warnings


def _format_sandbox_warning(browser: Browser, package_format: str) -> str:
    return (
        f"The {package_format} of {browser.name} cannot start programs outside its sandbox, so the extension cannot "
        "connect from it. Use a browser from a .deb or .rpm package."
    )


def _has_executable(browser: Browser, platform: Platform) -> bool:
    if platform.system == "macos":
        return any(bundle.exists() for bundle in list_app_bundles(browser, platform))
    if _is_snap(browser, platform):  # The command on PATH may be the Snap's, and only Firefox's Snap is usable.
        return browser is FIREFOX
    return any(shutil.which(command, path=platform.environment.get("PATH", "")) for command in browser.commands)


def _has_profile(browser: Browser, platform: Platform) -> bool:
    """Look for a file that only the browser writes, because installers (including this one) create the directory."""
    if browser is FIREFOX:
        directories = (get_data_dir(browser, platform), platform.home / ".mozilla/firefox")
        return any((directory / "profiles.ini").exists() for directory in directories)
    return (get_data_dir(browser, platform) / "Local State").exists()


def _is_snap(browser: Browser, platform: Platform) -> bool:
    directories = (platform.root / "snap/bin", platform.root / "var/lib/snapd/snap/bin")
    return any(browser.snap_name and (directory / browser.snap_name).exists() for directory in directories)


def _is_flatpak(browser: Browser, platform: Platform) -> bool:
    directories = (platform.root / "var/lib", platform.get_directory("XDG_DATA_HOME", default=".local/share"))
    return any((directory / "flatpak/app" / browser.flatpak_id).exists() for directory in directories)


def _is_wsl(platform: Platform) -> bool:
    return "WSL_DISTRO_NAME" in platform.environment or (platform.root / "proc/sys/fs/binfmt_misc/WSLInterop").exists()
