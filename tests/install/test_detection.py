import pytest

from pagegate.install.detection import detect_browsers, list_sandbox_warnings
from pagegate.install.platform import Platform


@pytest.fixture
def create_platform(tmp_path):
    def create(*filenames, system="linux", **environment):
        for name in filenames:
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).touch(0o700)
        path = f"{tmp_path}/usr/bin:{tmp_path}/snap/bin"
        return Platform(system, tmp_path / "home", {"PATH": path, **environment}, tmp_path)

    return create


@pytest.mark.parametrize(
    ("system", "file", "expected_names"),
    [
        ("linux", "usr/bin/google-chrome-stable", ["Chrome"]),
        ("linux", "usr/bin/firefox-esr", ["Firefox"]),
        ("linux", "home/.config/BraveSoftware/Brave-Browser/Local State", ["Brave"]),
        ("linux", "home/.mozilla/firefox/profiles.ini", ["Firefox"]),
        ("linux", "home/.config/mozilla/firefox/profiles.ini", ["Firefox"]),
        ("linux", "home/.config/chromium/NativeMessagingHosts/another.json", []),
        ("macos", "Applications/Microsoft Edge.app/Contents", ["Edge"]),
        ("macos", "home/Library/Application Support/Google/Chrome/Local State", ["Chrome"]),
        ("windows", "home/AppData/Local/Microsoft/Edge/User Data/Local State", ["Edge"]),
        ("windows", "home/AppData/Roaming/Mozilla/Firefox/profiles.ini", ["Firefox"]),
    ],
)
def test_browser_is_detected_by_its_executable_or_profile(create_platform, system, file, expected_names):
    platform = create_platform(file, system=system)
    assert [browser.name for browser in detect_browsers(platform)] == expected_names
    assert list_sandbox_warnings(platform) == []


@pytest.mark.parametrize(
    ("file", "expected_warning", "expected_names"),
    [
        ("snap/bin/chromium", "The Snap of Chromium cannot", []),
        ("snap/bin/firefox", "portal", ["Firefox"]),
        ("var/lib/flatpak/app/com.brave.Browser/current", "The Flatpak of Brave cannot", []),
        ("home/.local/share/flatpak/app/org.mozilla.firefox/current", "The Flatpak of Firefox cannot", []),
        ("proc/sys/fs/binfmt_misc/WSLInterop", "WSL", []),
    ],
)
def test_sandboxed_browser_produces_a_warning(create_platform, file, expected_warning, expected_names):
    platform = create_platform(file)
    (warning,) = list_sandbox_warnings(platform)
    assert expected_warning in warning
    assert [browser.name for browser in detect_browsers(platform)] == expected_names
