"""A wheel and a git URL, each installed without its sources. Dependencies come from the test environment."""

import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

pytestmark = [pytest.mark.slow, pytest.mark.timeout(900)]


def run_pip(*arguments):
    subprocess.run([sys.executable, "-m", "pip", "--quiet", *map(str, arguments)], check=True)


def install_in_new_venv(user, requirement):
    venv_dir = user.home_dir / "an environment"
    venv.create(venv_dir, symlinks=True)
    run_pip("--python", venv_dir / "bin/python", "install", "--no-deps", requirement)
    # Python does not process the .pth files of a directory that a .pth file adds, so the editable install is excluded.
    site_packages = Path(sysconfig.get_path("purelib", vars={"base": venv_dir}))
    (site_packages / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    user.executable = venv_dir / "bin/pagegate"
    return venv_dir


def test_installation_from_a_wheel_works(user, source_dir, tmp_path, assert_installation_works):
    run_pip("wheel", "--no-deps", "--wheel-dir", tmp_path / "wheels", source_dir)
    venv_dir = install_in_new_venv(user, *(tmp_path / "wheels").iterdir())
    shutil.rmtree(source_dir)
    assert "was converted to Markdown" in user.check_output("install", "--start")
    assert_installation_works(user, venv_dir)


def test_installation_from_a_git_url_works(user, source_dir, assert_installation_works):
    git = [shutil.which("git"), "-C", source_dir, "-c", "user.name=test", "-c", "user.email=test@pagegate.invalid"]
    for command in (["init"], ["add", "."], ["commit", "--message", "Sources"]):
        user.run_command(*git, *command).check_returncode()
    venv_dir = install_in_new_venv(user, f"git+{source_dir.as_uri()}")
    shutil.rmtree(source_dir)
    assert_installation_works(user, venv_dir)
