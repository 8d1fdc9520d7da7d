import json
import os
import shutil
import subprocess
import sys
from contextlib import contextmanager, suppress
from pathlib import Path

import platformdirs
import psutil
import pytest

from support.host import NO_BROWSER, PAGEGATE, Host
from support.site import Response

PROJECT_DIR = Path(__file__).resolve().parents[2]


class UserEnvironment(Host):
    """An empty HOME, and a PATH that contains only the executables that a test adds."""

    def __init__(self, home_dir, use_pagegate_home=True):
        self.home_dir = home_dir  # The user's HOME. `home`, from Host, is Pagegate's state directory.
        self.bin_dir = home_dir / "bin"
        self.bin_dir.mkdir(parents=True)
        self.executable = PAGEGATE
        self.command_prefix = []
        super().__init__(home_dir / ("pagegate home" if use_pagegate_home else ".config/pagegate"), NO_BROWSER)
        excluded_prefixes = ("XDG_", "CHROME_", "WSL_", "SUDO_")
        self.env = {name: value for name, value in self.env.items() if not name.startswith(excluded_prefixes)}
        self.env |= {"HOME": str(home_dir), "PATH": str(self.bin_dir)}
        if not use_pagegate_home:
            del self.env["PAGEGATE_HOME"]
            self.home = home_dir / ".local/state/pagegate"

    def run(self, *arguments):
        return self.run_command(*self.command_prefix, self.executable, *arguments)

    def run_command(self, *command):
        return subprocess.run(
            list(map(str, command)), env=self.env, cwd=self.home_dir, input="", capture_output=True, text=True
        )

    def check_output(self, *arguments):
        """Run `pagegate`, assert that it succeeds, and return its standard output."""
        result = self.run(*arguments)
        assert result.returncode == 0, result.stdout + result.stderr
        return result.stdout

    def run_doctor(self):
        """Return the check results by name. If a check has several results, a broken one takes precedence."""
        process = self.run("doctor", "--json")
        results = sorted(json.loads(process.stdout), key=lambda result: result["state"] == "broken")
        assert process.returncode == (5 if results[-1]["state"] == "broken" else 0), process.stderr
        return {result["link"]: result for result in results}

    def add_executable(self, name, script="exit 1"):
        executable = self.bin_dir / name
        executable.write_text(f"#!/bin/sh\n{script}\n")
        executable.chmod(0o700)
        return executable

    def add_system_path(self):
        self.env["PATH"] += os.pathsep + os.defpath

    def enforce_file_permissions(self):
        """Drop the capabilities with which root bypasses file modes."""
        if os.geteuid() == 0:
            options = ["--bounding-set=-dac_override,-dac_read_search", "--inh-caps=-all"]
            self.command_prefix = [shutil.which("setpriv"), *options]

    def list_manifests(self):
        return sorted(str(file.relative_to(self.home_dir)) for file in self.home_dir.rglob("*/pagegate.json"))

    def list_processes(self):
        """Return the live `python -m` processes whose HOME or PAGEGATE_HOME is under `home_dir`."""
        processes = []
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                if "-m" in process.cmdline():
                    homes = (process.environ().get(name, "") for name in ("HOME", "PAGEGATE_HOME"))
                    if any(Path(home).is_relative_to(self.home_dir) for home in homes):
                        processes.append(process)
        return processes

    def list_relay_pids(self):
        return [process.pid for process in self.list_processes() if "pagegate.client.relay" in process.cmdline()]


@pytest.fixture(scope="session")
def create_user(tmp_path_factory):
    """A context manager that yields a new UserEnvironment, and stops its host on exit."""

    @contextmanager
    def create(name="a user", **options):
        user = UserEnvironment(tmp_path_factory.mktemp("user") / name, **options)
        try:
            yield user
        finally:
            if user.list_processes():
                user.run_command(PAGEGATE, "stop")

    return create


@pytest.fixture
def user(create_user):
    with create_user() as user:
        yield user


@pytest.fixture(scope="session")
def create_script_user(create_user):
    """Like `create_user`, for install.sh: default directories, the system PATH, and pip's real config and cache."""
    command = [sys.executable, "-m", "pip", "cache", "dir"]
    cache_dir = subprocess.run(command, capture_output=True, text=True).stdout.strip()
    config_file = os.environ.get("PIP_CONFIG_FILE") or platformdirs.user_config_path("pip") / "pip.conf"
    variables = {"PYTHON": sys.executable, "PIP_CONFIG_FILE": str(config_file), "PIP_COMPILE": "0"}
    if cache_dir:
        variables["PIP_CACHE_DIR"] = cache_dir

    @contextmanager
    def create():
        with create_user("Zoë's 家", use_pagegate_home=False) as user:
            user.add_system_path()
            user.env |= variables
            user.executable = user.home_dir / ".local/bin/pagegate"
            user.venv_dir = user.home_dir / ".local/share/pagegate/venv"
            yield user

    return create


@pytest.fixture(scope="session")
def copy_sources(tmp_path_factory):
    """A function that returns a new copy of the project's sources."""

    def copy():
        target = tmp_path_factory.mktemp("sources") / "a checkout"
        for name in ("scripts", "host", "extension"):
            shutil.copytree(PROJECT_DIR / name, target / name, ignore=shutil.ignore_patterns("__pycache__"))
        for file in PROJECT_DIR.iterdir():
            if file.is_file() and file.name != ".git":  # In a linked worktree, .git is a file.
                shutil.copy(file, target)
        return target

    return copy


@pytest.fixture
def source_dir(copy_sources):
    """A copy of the sources, which the test may modify or delete."""
    return copy_sources()


@pytest.fixture
def assert_installation_works(site):
    """Assert that an installed `pagegate` reads a page, with its own copies of the model and the extension."""

    def check(user, venv_dir):
        body = "<p>Spring tides follow the new and the full moon, and lift the boats a meter higher.</p>" * 8
        menu = "".join(f'<li><a href="/{index}">Menu entry {index}</a></li>' for index in range(12))
        html = f"<title>Tides</title><nav><ul>{menu}</ul></nav><article><h1>Tides</h1>{body}</article>"
        url = site.add("/tides", Response(html))
        user.check_output("policy", "allow", "--local", site.endpoint)
        markdown = user.check_output("get", url)
        assert "Spring tides follow" in markdown
        assert "Menu entry" not in markdown
        [package_dir] = venv_dir.glob("lib/python*/site-packages/pagegate")
        extension_files, host_files = _list_files(PROJECT_DIR / "extension"), _list_files(PROJECT_DIR / "host/pagegate")
        assert _list_files(Path(user.get_status()["extension_dir"])) == extension_files
        assert _list_files(package_dir) == host_files | {f"extension/{name}" for name in extension_files}

    return check


def _list_files(directory):
    files = (file for file in directory.rglob("*") if file.is_file() and file.suffix != ".pyc")
    return {str(file.relative_to(directory)) for file in files}
