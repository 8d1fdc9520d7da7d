"""`doctor`, `install` and `uninstall` with a real browser that runs the unpacked copy of the extension."""

import json
import shutil

import pytest

from support.browsers import Chromium, Firefox
from support.host import wait_until

pytestmark = pytest.mark.browser


@pytest.fixture
def user(user):
    user.add_system_path()
    user.configure(f'chromium_path = "{shutil.which("chromium")}"\n')
    user.check_output("install", "--start")
    return user


@pytest.fixture
def copy_modified_extension(user, tmp_path):
    def copy(**manifest_changes):
        extension_dir = shutil.copytree(user.home / "extension", tmp_path / "modified")
        manifest = extension_dir / "manifest.json"
        manifest.write_text(json.dumps(json.loads(manifest.read_text()) | manifest_changes))
        return extension_dir

    return copy


@pytest.mark.parametrize("browser_class", [Chromium, Firefox])
def test_installation_lifecycle_with_an_attached_browser(user, browser_class):
    with browser_class(user, extension=user.home / "extension") as browser:
        assert [result for result in user.run_doctor().values() if result["state"] != "ok"] == []

        (old_relay_pid,) = user.list_relay_pids()
        user.check_output("install", "--start")
        wait_until(lambda: user.get_status()["browsers"], 90)
        (new_relay_pid,) = user.list_relay_pids()
        assert new_relay_pid != old_relay_pid

        assert list(browser.home_dir.rglob("pagegate.json"))
        user.check_output("uninstall")
        assert browser.process.poll() is None
        assert user.list_relay_pids() == []
        assert user.list_manifests() == []
        assert list(browser.home_dir.rglob("pagegate.json")) == []
        wait_until(lambda: not user.list_processes())


def test_doctor_reports_an_outdated_extension(user, copy_modified_extension):
    with Chromium(user, extension=copy_modified_extension(version="0.0.1")):
        results = user.run_doctor()
    assert (results["extension"]["state"], results["render"]["state"]) == ("broken", "skipped")
    assert "runs version 0.0.1" in results["extension"]["detail"]
    assert "Reload" in results["extension"]["mend"]


def test_headless_fallback_does_not_mask_a_failed_extension_render(user, copy_modified_extension):
    user.configure(f'timeout = 15\nchromium_path = "{shutil.which("chromium")}"\n')
    with Chromium(user, extension=copy_modified_extension(host_permissions=[])):
        results = user.run_doctor()
    assert [results[name]["state"] for name in ("extension", "read", "render")] == ["ok", "ok", "broken"]
    assert "access to all sites" in results["render"]["mend"]
