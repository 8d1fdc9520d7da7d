"""The supported browsers: their install locations, and where each reads native host manifests. No I/O."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple

from pagegate.install.platform import Platform

type BrowserFamily = Literal["chromium", "firefox"]

NATIVE_HOST_NAME = "pagegate"
MANIFEST_FILENAME = f"{NATIVE_HOST_NAME}.json"
APPLICATION_SUPPORT = "Library/Application Support"


@dataclass(frozen=True)
class Browser:
    key: str  # The value of --browser, also stored in registrations.json.
    name: str
    commands: tuple[str, ...]  # Executable names on PATH.
    linux_data_dir: str  # Relative to ~/.config.
    macos_data_dir: str  # Relative to ~/Library/Application Support.
    windows_data_dir: str  # Relative to %LOCALAPPDATA%, or to %APPDATA% for Firefox.
    registry_path: str  # Relative to HKEY_CURRENT_USER\Software.
    macos_app_name: str
    windows_executable: str  # Relative to %LOCALAPPDATA% or %PROGRAMFILES%.
    flatpak_id: str
    snap_name: str | None = None
    opt_executable: str | None = None  # Relative to /opt, in the vendor's Linux package.
    family: BrowserFamily = "chromium"


CHROME = Browser(
    "chrome",
    "Chrome",
    ("google-chrome-stable", "google-chrome", "chrome"),
    linux_data_dir="google-chrome",
    macos_data_dir="Google/Chrome",
    windows_data_dir="Google/Chrome/User Data",
    registry_path=r"Google\Chrome",
    macos_app_name="Google Chrome",
    windows_executable="Google/Chrome/Application/chrome.exe",
    opt_executable="google/chrome/chrome",
    flatpak_id="com.google.Chrome",
)
CHROMIUM = Browser(
    "chromium",
    "Chromium",
    ("chromium", "chromium-browser"),
    linux_data_dir="chromium",
    macos_data_dir="Chromium",
    windows_data_dir="Chromium/User Data",
    registry_path="Chromium",
    macos_app_name="Chromium",
    windows_executable="Chromium/Application/chrome.exe",
    flatpak_id="org.chromium.Chromium",
    snap_name="chromium",
)
EDGE = Browser(
    "edge",
    "Edge",
    ("microsoft-edge-stable", "microsoft-edge", "msedge"),
    linux_data_dir="microsoft-edge",
    macos_data_dir="Microsoft Edge",
    windows_data_dir="Microsoft/Edge/User Data",
    registry_path=r"Microsoft\Edge",
    macos_app_name="Microsoft Edge",
    windows_executable="Microsoft/Edge/Application/msedge.exe",
    opt_executable="microsoft/msedge/msedge",
    flatpak_id="com.microsoft.Edge",
)
BRAVE = Browser(
    "brave",
    "Brave",
    ("brave-browser", "brave"),
    linux_data_dir="BraveSoftware/Brave-Browser",
    macos_data_dir="BraveSoftware/Brave-Browser",
    windows_data_dir="BraveSoftware/Brave-Browser/User Data",
    registry_path=CHROME.registry_path,  # Brave reads Chrome's key.
    macos_app_name="Brave Browser",
    windows_executable="BraveSoftware/Brave-Browser/Application/brave.exe",
    opt_executable="brave.com/brave/brave",
    flatpak_id="com.brave.Browser",
    snap_name="brave",
)
FIREFOX = Browser(
    "firefox",
    "Firefox",
    ("firefox", "firefox-esr"),
    linux_data_dir="mozilla/firefox",
    macos_data_dir="Firefox",
    windows_data_dir="Mozilla/Firefox",
    registry_path="Mozilla",
    macos_app_name="Firefox",
    windows_executable="Mozilla Firefox/firefox.exe",
    flatpak_id="org.mozilla.firefox",
    snap_name="firefox",
    family="firefox",
)
BROWSERS = frozendict({browser.key: browser for browser in (CHROME, CHROMIUM, EDGE, BRAVE, FIREFOX)})


class ManifestLocation(NamedTuple):
    path: Path
    registry_key: str | None = None  # On Windows, the key under HKEY_CURRENT_USER whose value is `path`.


def list_app_bundles(browser: Browser, platform: Platform) -> list[Path]:
    return [base / "Applications" / f"{browser.macos_app_name}.app" for base in (platform.root, platform.home)]


def list_default_executables(browser: Browser, platform: Platform) -> list[Path]:
    """Return the paths at which installers put a Chromium-family browser."""
    if platform.system == "macos":
        return [bundle / "Contents/MacOS" / browser.macos_app_name for bundle in list_app_bundles(browser, platform)]
    if platform.system == "windows":
        directories = map(platform.environment.get, ("LOCALAPPDATA", "PROGRAMFILES", "PROGRAMFILES(X86)"))
        return [Path(directory, browser.windows_executable) for directory in directories if directory]
    distribution_paths = [platform.root / "usr/bin" / command for command in browser.commands]
    vendor_path = f"opt/{browser.opt_executable}" if browser.opt_executable else f"snap/bin/{browser.snap_name}"
    return [*distribution_paths, platform.root / vendor_path]


def get_data_dir(browser: Browser, platform: Platform) -> Path:
    """Return the default directory of the browser's profiles."""
    if platform.system == "macos":
        return platform.home / APPLICATION_SUPPORT / browser.macos_data_dir
    if platform.system == "windows":
        if browser.family == "firefox":
            return platform.get_directory("APPDATA", default="AppData/Roaming") / browser.windows_data_dir
        return platform.get_directory("LOCALAPPDATA", default="AppData/Local") / browser.windows_data_dir
    vendor_variables = ["CHROME_CONFIG_HOME"] if browser in (CHROME, CHROMIUM) else []
    return platform.get_directory(*vendor_variables, "XDG_CONFIG_HOME", default=".config") / browser.linux_data_dir


def has_per_profile_manifests(browser: Browser, platform: Platform) -> bool:
    """Whether the browser reads manifests from --user-data-dir. If not, one registration covers every profile."""
    return platform.system != "windows" and browser not in (FIREFOX, BRAVE)


def get_manifest_location(
    browser: Browser, platform: Platform, state_dir: Path, profile_dir: Path | None = None
) -> ManifestLocation:
    if platform.system == "windows":
        registry_key = rf"Software\{browser.registry_path}\NativeMessagingHosts\{NATIVE_HOST_NAME}"
        return ManifestLocation(state_dir / f"native-host-{browser.family}.json", registry_key)
    if browser is FIREFOX and platform.system == "macos":
        directory = platform.home / APPLICATION_SUPPORT / "Mozilla/NativeMessagingHosts"
    elif browser is FIREFOX:  # Also if its profiles are in ~/.config, and for the Snap's desktop portal.
        directory = platform.home / ".mozilla/native-messaging-hosts"
    elif profile_dir and has_per_profile_manifests(browser, platform):
        directory = profile_dir / "NativeMessagingHosts"
    elif browser is BRAVE and platform.system == "macos":  # See Brave's app/brave_main_delegate.cc.
        directory = get_data_dir(CHROME, platform) / "NativeMessagingHosts"
    else:
        directory = get_data_dir(browser, platform) / "NativeMessagingHosts"
    return ManifestLocation(directory / MANIFEST_FILENAME)
