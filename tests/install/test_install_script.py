"""install.sh, run from a copy of the sources with an empty HOME."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

INSTALL_SCRIPT = Path(__file__).resolve().parents[2] / "install.sh"  # For tests that fail before pip runs.


@pytest.fixture
def user(create_script_user):
    with create_script_user() as user:
        yield user


def get_mcp_server_version(user, install_output):
    """Start the MCP server as a desktop client would: with the printed config, and only HOME in its environment."""
    config_line = next(line for line in install_output.splitlines() if "mcpServers" in line)
    server = json.loads(config_line)["mcpServers"]["pagegate"]
    params = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([server["command"], *server["args"]], env={"HOME": user.env["HOME"]}, **pipes) as bridge:
        request = {"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": params}
        print(json.dumps(request), file=bridge.stdin, flush=True)
        return json.loads(bridge.stdout.readline())["result"]["serverInfo"]["version"]


@pytest.mark.slow
@pytest.mark.timeout(1800)
def test_installation_lifecycle(user, source_dir, assert_installation_works):
    """The stages share one test, because each needs the previous one and installing the dependencies is slow."""
    user.add_executable("google-chrome")
    script = source_dir / "install.sh"

    install = user.run_command(script)
    assert install.returncode == 0, install.stdout + install.stderr
    assert "was converted to Markdown" in install.stdout
    assert 'export PATH="$HOME/.local/bin:$PATH"' in install.stdout
    assert f"{user.home}/extension\n" in install.stdout
    assert ".config/google-chrome/NativeMessagingHosts/pagegate.json" in user.list_manifests()
    old_pid = user.pid

    (source_dir / "host/pagegate/version.py").write_text('__version__ = "99.0.0"\n')
    user.env["PATH"] += f":{user.executable.parent}"
    upgrade = user.run_command(script)
    assert upgrade.returncode == 0, upgrade.stdout + upgrade.stderr
    assert "export PATH" not in upgrade.stdout
    assert f"{user.home}/extension\n" in upgrade.stdout
    assert user.get_status()["version"] == "99.0.0"
    assert user.pid != old_pid

    # A failed rebuild restores the virtual environment, which works without the sources.
    (source_dir / "pyproject.toml").write_text("[invalid")
    assert "pip failed" in user.run_command(script, "--fresh").stderr
    assert list(user.venv_dir.parent.iterdir()) == [user.venv_dir]
    shutil.rmtree(source_dir / "host")
    assert_installation_works(user, user.venv_dir)
    assert get_mcp_server_version(user, upgrade.stdout) == "99.0.0"

    user.run_command(script, "--uninstall").check_returncode()
    assert (user.list_manifests(), user.list_processes()) == ([], [])
    assert not (user.venv_dir.exists() or user.executable.is_symlink())
    assert "local_hosts" in user.config_file.read_text()


def test_unsupported_python_variable_is_reported(user):
    user.env["PYTHON"] = str(user.add_executable("python2"))
    result = user.run_command(INSTALL_SCRIPT)
    assert result.returncode == 1
    assert "python2 is not Python 3.15 or later" in result.stderr


def test_unsupported_default_python_keeps_the_existing_venv(user):
    del user.env["PYTHON"]
    (user.bin_dir / "sitecustomize.py").write_text("import sys; sys.version_info = (3, 14, 0)")
    user.add_executable("python3", f'PYTHONPATH="{user.bin_dir}" exec "{sys.executable}" "$@"')
    user.venv_dir.mkdir(parents=True)
    (user.venv_dir / "pyvenv.cfg").touch()
    result = user.run_command(INSTALL_SCRIPT)
    assert result.returncode == 1
    assert "python3 is not Python 3.15 or later" in result.stderr
    assert sorted(user.venv_dir.parent.rglob("*")) == [user.venv_dir, user.venv_dir / "pyvenv.cfg"]


def test_directory_that_is_not_a_venv_is_not_cleared(user):
    user_file = user.home_dir / "my home/venv/notes.txt"
    user_file.parent.mkdir(parents=True)
    user_file.touch()
    user.env["PAGEGATE_HOME"] = "my home"
    result = user.run_command(INSTALL_SCRIPT)
    assert result.returncode == 1
    assert f"{user_file.parent} exists and is not a virtual environment" in result.stderr
    assert user_file.exists()


def test_venv_failure_suggests_the_debian_package(user):
    (user.bin_dir / "venv.py").write_text("raise SystemExit('ensurepip is not available')")
    user.env["PYTHONPATH"] = str(user.bin_dir)
    result = user.run_command(INSTALL_SCRIPT)
    assert result.returncode == 1
    assert "sudo apt install python{}.{}-venv".format(*sys.version_info) in result.stderr


def test_fresh_option_is_accepted_after_other_options(user):
    """The stub environment counts as usable, so only --fresh reaches the error from creating a new one."""
    python = user.venv_dir / "bin/python"
    python.parent.mkdir(parents=True)
    shutil.copy(user.add_executable("stub-python", "exit 0"), python)
    user.env["PYTHON"] = str(python)
    result = user.run_command(INSTALL_SCRIPT, "--browser", "chrome", "--fresh")
    assert "exists and is not a virtual environment" in result.stderr


def test_unknown_option_installs_nothing(user):
    result = user.run_command(INSTALL_SCRIPT, "--prefix")
    assert (result.returncode, result.stderr.split()[0]) == (2, "usage:")
    assert not (user.home_dir / ".local/share").exists()
