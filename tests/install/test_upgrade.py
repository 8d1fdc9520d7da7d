"""install.sh over a running installation of release 0.2.0, which fixtures/release_0_2_0.py simulates."""

import json
import shlex
import subprocess
import sysconfig
import venv
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest

from support.host import wait_until
from support.processes import has_exited

pytestmark = [pytest.mark.slow, pytest.mark.timeout(900), pytest.mark.xdist_group("upgrade")]

FIXTURES_DIR = Path(__file__).parent / "fixtures"
OLD_LAUNCHER = """#!/bin/sh
unset PAGEGATE_HOME
unset XDG_CONFIG_HOME
unset XDG_STATE_HOME
exec {python} -P -m pagegate.install.roster pagegate.browser.relay "$@"
"""


def install_old_release(user):
    """Write the files of a 0.2.0 installation on Python 3.14, with one registered profile."""
    venv.create(user.venv_dir, symlinks=True)
    site_packages = Path(sysconfig.get_path("purelib", vars={"base": user.venv_dir}))
    # Python 3.14 may not be installed, so this interpreter only reports that version to `python -c`.
    version_override = "import sys; sys.argv == ['-c'] and setattr(sys, 'version_info', (3, 14, 0, 'final', 0))"
    (site_packages / "python_3_14.pth").write_text(version_override)
    for module_path in ("pagegate/install/roster.py", "pagegate/server/__main__.py"):
        (site_packages / module_path).parent.mkdir(parents=True)
        (FIXTURES_DIR / "release_0_2_0.py").copy(site_packages / module_path)
    (user.home / "extension/worker").mkdir(parents=True)
    (user.home / "extension/worker/only-in-0.2.0.js").touch()
    (user.home / "native-host").write_text(OLD_LAUNCHER.format(python=shlex.quote(f"{user.venv_dir}/bin/python")))
    (user.home / "native-host").chmod(0o700)
    registrations = (FIXTURES_DIR / "registrations-0.2.0.json").read_text()
    (user.home / "registrations.json").write_text(registrations.replace("/home/user", str(user.home_dir)), "utf-8")
    (user.home_dir / "pagegate/browser-profile").mkdir(parents=True)


@pytest.fixture(scope="module")
def upgrade(create_script_user, copy_sources):
    """The state after the upgrade. Tests must not modify it."""
    with create_script_user() as user:
        install_old_release(user)
        # pip finds the dependencies in the test environment, and python3 is the default interpreter.
        user.env["PYTHONPATH"] = sysconfig.get_path("purelib")
        user.add_executable("python3", f'exec {shlex.quote(user.env.pop("PYTHON"))} "$@"')
        config = user.config_file.read_bytes()
        with subprocess.Popen([user.home / "native-host"], env=user.env, stdin=subprocess.PIPE):
            wait_until(lambda: (user.home / "host.json").exists())
            old_processes = user.list_processes()
            try:
                result = user.run_command(copy_sources() / "install.sh")
                assert result.returncode == 0, result.stdout + result.stderr
                yield SimpleNamespace(user=user, output=result.stdout, old_processes=old_processes, old_config=config)
            finally:
                for process in old_processes:
                    with suppress(psutil.NoSuchProcess):
                        process.kill()


def test_venv_of_an_unsupported_python_is_rebuilt(upgrade):
    assert list(upgrade.user.venv_dir.rglob("python_3_14.pth")) == []
    assert list(upgrade.user.venv_dir.parent.iterdir()) == [upgrade.user.venv_dir]


def test_old_processes_are_terminated(upgrade):
    assert [has_exited(process) for process in upgrade.old_processes] == [True, True]


def test_old_relay_does_not_restart_the_host(upgrade):
    assert not (upgrade.user.home / "host-restarted-by-old-relay").exists()


def test_new_host_passes_the_self_test(upgrade):
    assert "was converted to Markdown" in upgrade.output


def test_launcher_starts_the_new_relay(upgrade):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([upgrade.user.home / "native-host"], env=upgrade.user.env, **pipes) as relay:
        length = memoryview(relay.stdout.read(4)).cast("I")[0]
        assert json.loads(relay.stdout.read(length))["params"]["connected"]


def test_recorded_profile_is_registered_again(upgrade):
    assert "pagegate/browser-profile/NativeMessagingHosts/pagegate.json" in upgrade.user.list_manifests()


def test_unpacked_extension_is_replaced(upgrade):
    assert "The extension has changed" in upgrade.output
    assert not (upgrade.user.home / "extension/worker/only-in-0.2.0.js").exists()


def test_config_is_unchanged(upgrade):
    assert upgrade.user.config_file.read_bytes() == upgrade.old_config
