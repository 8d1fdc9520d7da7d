"""`pagegate install` and `uninstall`, with stub browser executables."""

import json
import os
import shutil
import subprocess

import pytest

from pagegate.install.manifests import get_chromium_extension_id, get_firefox_extension_id
from support.host import PAGEGATE, wait_until

CHROME_MANIFEST = ".config/google-chrome/NativeMessagingHosts/pagegate.json"
FIREFOX_MANIFEST = ".mozilla/native-messaging-hosts/pagegate.json"


def read_manifest(user, relative_path):
    return json.loads((user.home_dir / relative_path).read_text())


def test_install_registers_each_detected_browser(user):
    user.add_executable("google-chrome")
    user.add_executable("firefox")
    output = user.check_output("install")
    assert user.list_manifests() == [CHROME_MANIFEST, FIREFOX_MANIFEST]
    chrome, firefox = read_manifest(user, CHROME_MANIFEST), read_manifest(user, FIREFOX_MANIFEST)
    assert chrome.pop("allowed_origins") == [f"chrome-extension://{get_chromium_extension_id()}/"]
    assert firefox.pop("allowed_extensions") == [get_firefox_extension_id()]
    assert chrome == firefox
    assert os.access(chrome["path"], os.X_OK)
    assert f"{user.home}/extension\n" in output
    assert (user.home / "extension/manifest.json").is_file()
    assert user.list_processes() == []


@pytest.mark.parametrize(("browser", "is_expected"), [("edge", True), ("firefox", False)])
def test_incognito_step_is_printed_only_for_the_chromium_family(user, browser, is_expected):
    output = user.check_output("install", "--browser", browser)
    for fragment in ('Details under Pagegate and switch on "Allow in Incognito"', "Signed-in reads do not need this"):
        assert (fragment in output) == is_expected


def test_launcher_is_rewritten_while_the_only_profile_is_unmounted(user):
    user.check_output("install", "--profile-dir", "drive")
    (user.home_dir / "drive").rename(user.home_dir / "unmounted")
    launcher = user.home / "native-host"
    expected = launcher.read_text()
    launcher.write_text(expected.replace("relay_locks", "module_of_an_old_release"))
    user.check_output("install")
    assert launcher.read_text() == expected


def test_install_succeeds_without_a_browser(user):
    assert "No browser was found" in user.check_output("install")
    assert user.list_manifests() == []


def test_sandbox_warnings_are_printed(user):
    (user.home_dir / ".local/share/flatpak/app/com.google.Chrome").mkdir(parents=True)
    user.env["WSL_DISTRO_NAME"] = "Ubuntu"
    for output in (user.check_output("install"), user.run_doctor()["extension"]["mend"]):
        assert "The Flatpak of Chrome" in output
        assert "This is WSL" in output


def test_repeated_install_restores_modified_files(user):
    user.check_output("install", "--profile-dir", "my profile")
    manifest, extension_manifest = user.home_dir / user.list_manifests()[0], user.home / "extension/manifest.json"
    expected = manifest.read_bytes(), extension_manifest.read_bytes()
    assert "has changed" not in user.check_output("install")
    manifest.write_text("{")
    extension_manifest.write_text("{}")
    (user.home / "extension/obsolete.js").touch()
    assert "The extension has changed" in user.check_output("install")
    assert (manifest.read_bytes(), extension_manifest.read_bytes()) == expected
    assert not (user.home / "extension/obsolete.js").exists()


def test_profile_path_resolves_to_its_user_data_directory(user):
    (user.home_dir / "data/Default").mkdir(parents=True)
    (user.home_dir / "data/Local State").touch()
    (user.home_dir / "data/Default/Preferences").touch()
    user.check_output("install", "--browser", "Edge", "--profile-dir", "~/data/Default")
    assert user.list_manifests() == ["data/NativeMessagingHosts/pagegate.json"]


@pytest.mark.parametrize("command", ["install", "uninstall"])
@pytest.mark.parametrize(
    ("option", "value", "expected_error"),
    [
        ("--browser", "safari", "brave"),
        ("--profile-dir", "", "empty"),
        ("--profile-dir", "~no-such-user/x", "cannot be resolved"),
    ],
)
def test_invalid_option_is_a_usage_error(user, command, option, value, expected_error):
    result = user.run(command, option, value)
    assert (result.returncode, user.list_manifests()) == (2, [])
    assert expected_error in result.stderr


def test_unwritable_directory_does_not_prevent_other_registrations(user):
    user.add_executable("google-chrome")
    user.add_executable("firefox")
    (user.home_dir / ".config").write_text("a file instead of a directory")
    result = user.run("install")
    assert (result.returncode, user.list_manifests()) == (5, [FIREFOX_MANIFEST])
    assert "Chrome could not be registered" in result.stderr
    assert str(user.home_dir / ".config") in result.stderr


def test_concurrent_installs_are_all_recorded(user):
    commands = [[PAGEGATE, "install", "--profile-dir", str(user.home_dir / f"profile {index}")] for index in range(4)]
    processes = [subprocess.Popen(command, env=user.env, stdout=subprocess.DEVNULL) for command in commands]
    assert [process.wait() for process in processes] == [0] * 4
    assert user.check_output("uninstall").count("Removed") == 4


def test_start_option_restarts_the_host_under_the_strictest_config(user):
    user.configure('enabled = false\ntools = []\n[policy]\ndenied_hosts = ["127.0.0.1"]\n')
    config = user.config_file.read_bytes()
    user.check_output("start")
    old_pid = user.pid
    assert "was converted to Markdown" in user.check_output("install", "--start")
    assert user.pid != old_pid
    assert user.config_file.read_bytes() == config


def test_start_option_reports_a_port_in_use(user, site):
    user.config_file.write_text(f"port = {site.server_port}\n")
    result = user.run("install", "--start")
    assert result.returncode == 5
    assert f"Port {site.server_port} cannot be used" in result.stderr


def test_uninstall_keeps_only_the_users_files(user):
    user.add_executable("google-chrome")
    user.check_output("install", "--browser", "firefox")
    for profile in ("kept", "deleted"):
        user.check_output("install", "--browser", "chromium", "--profile-dir", profile)
    user.check_output("install", "--start")
    shutil.rmtree(user.home_dir / "deleted")
    unrelated_manifest = (user.home_dir / CHROME_MANIFEST).with_name("another.json")
    unrelated_manifest.touch()
    config = user.config_file.read_bytes()

    assert user.check_output("uninstall").count("Removed") == 3
    assert (user.list_manifests(), user.list_processes()) == ([], [])
    assert not any((user.home / name).exists() for name in ("native-host", "extension"))
    assert unrelated_manifest.exists()
    assert user.config_file.read_bytes() == config
    assert "no manifest to remove" in user.check_output("uninstall")


def test_uninstall_waits_for_a_starting_host(user):
    user.check_output("install", "--browser", "chrome")
    user.config_file.unlink()
    os.mkfifo(user.config_file)  # The host blocks on reading it, after it has taken its lock.
    popen_options = {"env": user.env, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    host = subprocess.Popen([PAGEGATE, "serve"], **popen_options)
    with user.config_file.open("w") as config_pipe:
        user.config_file.unlink()
        user.configure("")
        uninstall = subprocess.Popen([PAGEGATE, "uninstall"], **popen_options)
        wait_until(lambda: not user.list_manifests())
        with pytest.raises(subprocess.TimeoutExpired):
            uninstall.wait(1)
        config_pipe.write("port = 0\n")
    assert uninstall.wait(120) == 0
    assert host.wait(30) == 0


def test_uninstalling_one_browser_keeps_the_others_working(user):
    user.check_output("install", "--browser", "chrome")
    user.check_output("install", "--browser", "chrome", "--profile-dir", "second")
    user.check_output("install", "--browser", "firefox", "--start")
    assert "Still registered: Firefox" in user.check_output("uninstall", "--browser", "chrome")
    assert user.list_manifests() == [FIREFOX_MANIFEST]
    assert os.access(read_manifest(user, FIREFOX_MANIFEST)["path"], os.X_OK)
    assert user.get_status()["running"]


def test_shared_manifest_is_removed_with_its_last_registration(user):
    for browser in ("chrome", "edge"):
        user.check_output("install", "--browser", browser, "--profile-dir", "shared")
    user.check_output("uninstall", "--browser", "chrome")
    assert len(user.list_manifests()) == 1
    user.check_output("uninstall", "--browser", "edge")
    assert user.list_manifests() == []


def test_uninstall_keeps_the_manifest_of_another_pagegate_home(user):
    user.check_output("install", "--browser", "chrome")
    user.env["PAGEGATE_HOME"] = str(user.home_dir / "another home")
    user.check_output("uninstall")
    assert user.list_manifests() == [CHROME_MANIFEST]


def test_inaccessible_browser_directory_is_skipped(user):
    user.enforce_file_permissions()
    user.add_executable("firefox")
    (user.home_dir / ".config/google-chrome").mkdir(0o000, parents=True)
    assert "Registered with Firefox" in user.check_output("install")
    assert user.run_doctor()["manifest"]["state"] == "ok"
    assert user.check_output("uninstall").count("Removed") == 1


def test_uninstall_continues_after_reporting_an_unremovable_manifest(user):
    user.enforce_file_permissions()
    user.check_output("install", "--browser", "chrome")
    user.check_output("install", "--browser", "firefox", "--start")
    (user.home_dir / CHROME_MANIFEST).parent.chmod(0o500)
    result = user.run("uninstall")
    assert (result.returncode, user.list_manifests(), user.get_status()["running"]) == (5, [CHROME_MANIFEST], False)
    assert f"{user.home_dir / CHROME_MANIFEST} could not be removed" in result.stderr
    assert not (user.home / "native-host").exists()


def test_extension_unpacked_from_a_read_only_package_is_removable(user, source_dir):
    user.enforce_file_permissions()
    user.env["PYTHONPATH"] = str(source_dir / "host")
    for path in [source_dir / "extension", *(source_dir / "extension").rglob("*")]:
        path.chmod(0o555)
    user.check_output("install")
    manifest = json.loads((user.home / "extension/manifest.json").read_text())
    assert (user.home / "extension" / manifest["background"]["service_worker"]).is_file()
    user.check_output("uninstall")
    assert not (user.home / "extension").exists()


def test_uninstall_removes_stale_headless_profiles(user):
    (user.home / "headless-profile-stale/Default").mkdir(parents=True)
    user.check_output("uninstall")
    assert list(user.home.glob("headless-*")) == []
