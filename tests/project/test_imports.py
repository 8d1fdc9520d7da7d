"""The package's exports, the libraries that each process loads, and the contracts in .importlinter."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from support.host import PAGEGATE
from support.site import make_article

ROOT = Path(__file__).resolve().parents[2]
HOST_LIBRARIES = "asyncio pydantic httpx2 mcp lxml"


def run_python(code):
    return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)


def list_loaded_modules(code):
    return set(run_python(f"{code}\nimport sys; print(*sys.modules)").stdout.split())


@pytest.mark.parametrize(
    ("code", "excluded_libraries"),
    [
        pytest.param("import pagegate.client.relay", HOST_LIBRARIES, id="relay"),
        pytest.param("from pagegate import Client; Client()", HOST_LIBRARIES, id="Client"),
        pytest.param("import pagegate.server.process", "pydantic httpx2 mcp", id="host before it has the lock"),
        pytest.param("import pagegate.server.app", "lxml.etree numpy bs4 openai playwright", id="host"),
    ],
)
def test_heavy_libraries_are_not_loaded(code, excluded_libraries):
    assert set(excluded_libraries.split()) & list_loaded_modules(code) == set()


@pytest.mark.parametrize("command", ["get URL", "tools", "mcp", "ui --print-url"])
def test_cli_command_loads_no_host_library(host, site, command):
    arguments = command.replace("URL", site.add("/", make_article("High water"))).split()
    env = host.env | {"PYTHONPROFILEIMPORTTIME": "1"}
    process = subprocess.run([PAGEGATE, *arguments], env=env, input="", capture_output=True, text=True, check=True)
    loaded_modules = {line.rpartition("|")[2].strip() for line in process.stderr.splitlines()}
    assert "websockets" in loaded_modules
    assert set(HOST_LIBRARIES.split()) & loaded_modules == set()


def test_importing_package_loads_only_its_version():
    assert list_loaded_modules("import pagegate") - list_loaded_modules("") == {"pagegate", "pagegate.version"}


@pytest.mark.parametrize(
    "code",
    [
        "from pagegate import Client, extract",
        "from pagegate import *",
        "import pagegate; Client, extract = pagegate.Client, pagegate.extract",
    ],
)
def test_lazy_exports_resolve(code):
    process = run_python(f"{code}\nprint(type(Client()).__name__, extract('<h1>Tides</h1>').markdown)")
    assert (process.stdout, process.stderr) == ("Client # Tides\n", "")


def test_every_export_is_defined():
    code = "import pagegate; print(*(name for name in pagegate.__all__ if callable(getattr(pagegate, name))))"
    assert run_python(code).stdout.split() == ["AsyncClient", "Client", "Failure", "SetupError", "extract"]


def test_tuned_runtime_converts_without_loading_soupsieve():
    process = run_python(
        "import sys, pagegate.system.runtime; pagegate.system.runtime.tune_runtime();"
        "print(pagegate.extract('<h1>Tides</h1>').markdown, 'soupsieve.css_parser' in sys.modules)"
    )
    assert (process.stdout, process.stderr) == ("# Tides False\n", "")


@pytest.mark.parametrize(
    ("contract", "module", "statement"),
    [
        ("layers", "core/errors.py", "lazy import pagegate.server.app"),
        ("acyclic", "client/connection.py", "lazy from pagegate.client.relay import main"),
        ("public-api", "core/errors.py", "lazy from pagegate import Client"),
    ],
)
def test_import_linter_detects_violation_in_lazy_import(tmp_path, contract, module, statement):
    shutil.copytree(ROOT / "host/pagegate", tmp_path / "pagegate", ignore=shutil.ignore_patterns("__pycache__"))
    with (tmp_path / "pagegate" / module).open("a") as source_file:
        print(statement, file=source_file)
    linter = Path(sys.executable).with_name("lint-imports")
    command = [linter, "--no-cache", "--config", ROOT / ".importlinter", "--contract", contract]
    process = subprocess.run(command, env=os.environ | {"PYTHONPATH": str(tmp_path)}, capture_output=True, text=True)
    assert (process.returncode, "0 kept, 1 broken" in process.stdout) == (1, True), process.stdout
