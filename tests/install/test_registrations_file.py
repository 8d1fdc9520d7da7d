"""registrations.json is a released format: files from earlier releases must remain readable."""

import json
from pathlib import Path

import pytest

from pagegate.install.registrations import list_registrations

RELEASED_CONTENT = rb"""[
 [
  "firefox",
  "/home/zo\u00eb/.mozilla/native-messaging-hosts/pagegate.json",
  null,
  null
 ],
 [
  "chromium",
  "/NativeMessagingHosts/pagegate.json",
  null,
  "/"
 ],
 [
  "edge",
  "native-host-chromium.json",
  "Software\\Microsoft\\Edge\\NativeMessagingHosts\\pagegate",
  null
 ]
]"""


def test_released_format_is_read_without_modification(user, monkeypatch):
    monkeypatch.setenv("PAGEGATE_HOME", str(user.home))
    (user.home / "registrations.json").write_bytes(RELEASED_CONTENT)
    assert [(row.browser.name, *row.location, row.profile_dir) for row in list_registrations()] == [
        ("Firefox", Path("/home/zoë/.mozilla/native-messaging-hosts/pagegate.json"), None, None),
        ("Chromium", Path("/NativeMessagingHosts/pagegate.json"), None, Path("/")),
        ("Edge", Path("native-host-chromium.json"), r"Software\Microsoft\Edge\NativeMessagingHosts\pagegate", None),
    ]
    assert (user.home / "registrations.json").read_bytes() == RELEASED_CONTENT


def test_file_stored_by_release_0_2_0_is_preserved_by_install(user):
    stored = (Path(__file__).parent / "fixtures/registrations-0.2.0.json").read_text()
    stored = stored.replace("/home/user", str(user.home_dir))
    profile_dir = user.home_dir / "pagegate/browser-profile"
    profile_dir.mkdir(parents=True)
    (user.home / "registrations.json").write_text(stored)
    assert f"Registered with Chromium: {profile_dir}/NativeMessagingHosts/pagegate.json" in user.check_output("install")
    assert (user.home / "registrations.json").read_text() == stored


def test_file_is_written_in_the_released_format(user):
    user.check_output("install", "--browser", "edge", "--profile-dir", "Zoë's 家")
    profile = user.home_dir / "Zoë's 家"
    assert json.loads((user.home / "registrations.json").read_bytes()) == [
        ["edge", f"{profile}/NativeMessagingHosts/pagegate.json", None, str(profile)]
    ]


def test_registration_on_an_unmounted_drive_is_retained(user):
    user.check_output("install", "--profile-dir", "drive")
    unmounted = (user.home_dir / "drive").rename(user.home_dir / "unmounted")
    user.check_output("install", "--browser", "firefox")
    unmounted.rename(user.home_dir / "drive")
    user.check_output("uninstall")
    assert user.list_manifests() == []


@pytest.mark.parametrize("corrupt_content", [b'[["chrome"', b"\xff", b"null", b'[["chrome", "/a", [], null]]'])
@pytest.mark.parametrize(("command", "manifest_count"), [("install", 1), ("uninstall", 0)])
def test_command_continues_after_quarantining_a_corrupt_file(user, command, manifest_count, corrupt_content):
    user.add_executable("firefox")
    user.check_output("install")
    (user.home / "registrations.json").write_bytes(corrupt_content)
    result = user.run(command)
    assert (result.returncode, len(user.list_manifests())) == (0, manifest_count)
    assert f"{command} --profile-dir" in result.stderr
    assert (user.home / "registrations.damaged").read_bytes() == corrupt_content
