"""Every system's paths and launcher, as pure functions. These are the only tests of macOS and Windows."""

import json
import shlex
import subprocess
from pathlib import Path

import pytest

from pagegate.install.browsers import BROWSERS, get_manifest_location, list_default_executables
from pagegate.install.instructions import format_mcp_configs
from pagegate.install.manifests import RELAY_ARGUMENTS, build_launcher_script
from pagegate.install.platform import Platform

HOME = Path("/home/a user")
STATE_DIR = Path("/state")
APPLICATION_SUPPORT = "Library/Application Support"


def get_location(browser, system, profile_dir=None, **environment):
    return get_manifest_location(BROWSERS[browser], Platform(system, HOME, environment), STATE_DIR, profile_dir)


@pytest.mark.parametrize(
    ("browser", "system", "directory"),
    [
        ("chrome", "linux", ".config/google-chrome/NativeMessagingHosts"),
        ("chromium", "linux", ".config/chromium/NativeMessagingHosts"),
        ("edge", "linux", ".config/microsoft-edge/NativeMessagingHosts"),
        ("brave", "linux", ".config/BraveSoftware/Brave-Browser/NativeMessagingHosts"),
        ("firefox", "linux", ".mozilla/native-messaging-hosts"),
        ("chrome", "macos", f"{APPLICATION_SUPPORT}/Google/Chrome/NativeMessagingHosts"),
        ("chromium", "macos", f"{APPLICATION_SUPPORT}/Chromium/NativeMessagingHosts"),
        ("edge", "macos", f"{APPLICATION_SUPPORT}/Microsoft Edge/NativeMessagingHosts"),
        ("brave", "macos", f"{APPLICATION_SUPPORT}/Google/Chrome/NativeMessagingHosts"),
        ("firefox", "macos", f"{APPLICATION_SUPPORT}/Mozilla/NativeMessagingHosts"),
    ],
)
def test_manifest_is_in_the_browsers_default_directory(browser, system, directory):
    assert get_location(browser, system) == (HOME / directory / "pagegate.json", None)


@pytest.mark.parametrize(
    ("browser", "vendor", "family"),
    [
        ("chrome", r"Google\Chrome", "chromium"),
        ("chromium", "Chromium", "chromium"),
        ("edge", r"Microsoft\Edge", "chromium"),
        ("brave", r"Google\Chrome", "chromium"),
        ("firefox", "Mozilla", "firefox"),
    ],
)
def test_windows_registry_key_is_independent_of_the_profile(browser, vendor, family):
    expected = (STATE_DIR / f"native-host-{family}.json", rf"Software\{vendor}\NativeMessagingHosts\pagegate")
    assert get_location(browser, "windows") == get_location(browser, "windows", Path("/profile")) == expected


def test_manifest_location_follows_the_browsers_environment_variables():
    variables = {"XDG_CONFIG_HOME": "/xdg", "CHROME_CONFIG_HOME": "/chrome"}
    assert get_location("chrome", "linux", **variables).path.is_relative_to("/chrome/google-chrome")
    assert get_location("edge", "linux", **variables).path.is_relative_to("/xdg/microsoft-edge")
    assert get_location("firefox", "linux", **variables) == get_location("firefox", "linux")
    assert get_location("chrome", "linux", XDG_CONFIG_HOME="") == get_location("chrome", "linux")


def test_profile_dir_applies_only_to_browsers_with_per_profile_manifests():
    profile = Path("/profile")
    assert get_location("edge", "macos", profile).path == profile / "NativeMessagingHosts/pagegate.json"
    for browser in ("firefox", "brave"):
        assert get_location(browser, "linux", profile) == get_location(browser, "linux")


def test_launcher_passes_exactly_the_installed_environment(tmp_path):
    python = tmp_path / "it's a $python `x`"
    python.write_text('#!/bin/sh\nprintf "%s\\n" "$PAGEGATE_HOME" "${XDG_STATE_HOME-unset}" "$@"\n')
    python.chmod(0o700)
    script = build_launcher_script(Platform("linux", HOME, {"PAGEGATE_HOME": '/a "b" $c'}), str(python))
    output = subprocess.check_output(
        ["/bin/sh", "-c", script, "launcher", "an origin"], env={"XDG_STATE_HOME": "/other"}
    )
    assert output.decode().splitlines() == ['/a "b" $c', "unset", *RELAY_ARGUMENTS.split(), "an origin"]


@pytest.fixture
def windows_launcher_lines():
    return build_launcher_script(Platform("windows", HOME), r"C:\100% mine\python.exe").split("\r\n")


def test_windows_launcher_disables_echo(windows_launcher_lines):
    assert windows_launcher_lines[0] == "@echo off"


def test_windows_launcher_clears_an_inherited_pagegate_home(windows_launcher_lines):
    assert 'set "PAGEGATE_HOME="' in windows_launcher_lines


def test_windows_launcher_escapes_percent_signs(windows_launcher_lines):
    assert windows_launcher_lines[-2] == rf'"C:\100%% mine\python.exe" {RELAY_ARGUMENTS} %*'


def test_mcp_configs_include_pagegate_home():
    lines = format_mcp_configs(Platform("linux", HOME, {"PAGEGATE_HOME": "/my home"}), ["/a b/pagegate"]).splitlines()
    server = {"command": "/a b/pagegate", "args": ["mcp"], "env": {"PAGEGATE_HOME": "/my home"}}
    assert json.loads(lines[-1]) == {"mcpServers": {"pagegate": server}}
    assert json.loads(lines[-3]) == {"servers": {"pagegate": server}}
    for command in (lines[1], lines[3]):
        assert shlex.split(command)[-5:] == ["--env", "PAGEGATE_HOME=/my home", "--", "/a b/pagegate", "mcp"]


@pytest.mark.parametrize(
    ("browser", "system", "executable"),
    [
        ("chromium", "linux", "/usr/bin/chromium-browser"),
        ("chromium", "linux", "/snap/bin/chromium"),
        ("chrome", "linux", "/opt/google/chrome/chrome"),
        ("brave", "macos", HOME / "Applications/Brave Browser.app/Contents/MacOS/Brave Browser"),
        ("edge", "windows", "/x86/Microsoft/Edge/Application/msedge.exe"),
    ],
)
def test_default_executables_include_the_installers_path(browser, system, executable):
    assert Path(executable) in list_default_executables(
        BROWSERS[browser], Platform(system, HOME, {"PROGRAMFILES(X86)": "/x86"})
    )
