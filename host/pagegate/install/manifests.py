"""The files through which a browser starts the relay: the native host manifest, and the launcher that it points to.

The launcher is a script, because a manifest can specify an executable but no arguments or environment.
"""

import json
import shlex
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any
lazy import base64
lazy import hashlib
lazy import winreg

from pagegate.install.browsers import NATIVE_HOST_NAME, BrowserFamily, ManifestLocation
from pagegate.install.platform import DIRECTORY_VARIABLES, Platform
from pagegate.system import paths
lazy from pagegate.system.files import write_atomically

# Installed launchers contain these module paths, so every `pagegate install` rewrites the launcher.
RELAY_ARGUMENTS = "-P -m pagegate.install.relay_locks pagegate.client.relay"


def get_launcher_path(platform: Platform) -> Path:
    return paths.get_state_dir() / ("native-host.bat" if platform.system == "windows" else "native-host")


def build_launcher_script(platform: Platform, python_path: str) -> str:
    """The script pins DIRECTORY_VARIABLES, so that the browser reaches the same host as the installing shell."""
    overrides = platform.get_directory_overrides()
    if platform.system == "windows":
        home, python_path = (path.replace("%", "%%") for path in (overrides.get("PAGEGATE_HOME", ""), python_path))
        # Code page 65001 is UTF-8. Any output other than the relay's would corrupt the native messaging framing.
        lines = ["@echo off", "chcp 65001 >nul <nul", f'set "PAGEGATE_HOME={home}"']
        return "\r\n".join([*lines, f'"{python_path}" {RELAY_ARGUMENTS} %*', ""])
    lines = [
        f"export {name}={shlex.quote(overrides[name])}" if name in overrides else f"unset {name}"
        for name in DIRECTORY_VARIABLES
    ]
    return "\n".join(["#!/bin/sh", *lines, f'exec {shlex.quote(python_path)} {RELAY_ARGUMENTS} "$@"', ""])


def write_launcher(platform: Platform) -> Path:
    launcher = get_launcher_path(platform)
    write_atomically(launcher, build_launcher_script(platform, sys.executable).encode(errors="surrogateescape"))
    launcher.chmod(0o700)
    return launcher


def get_chromium_extension_id() -> str:
    """The ID is the first 32 hex digits of the SHA-256 of the manifest's `key`, with 0-f mapped to a-p."""
    digest = hashlib.sha256(base64.b64decode(_read_extension_manifest()["key"])).hexdigest()
    return "".join(chr(ord("a") + int(digit, 16)) for digit in digest[:32])


def get_firefox_extension_id() -> str:
    return str(_read_extension_manifest()["browser_specific_settings"]["gecko"]["id"])


def build_manifest(family: BrowserFamily, launcher: Path) -> dict[str, Any]:
    common = {"name": NATIVE_HOST_NAME, "description": "Pagegate", "path": str(launcher), "type": "stdio"}
    if family == "firefox":
        return common | {"allowed_extensions": [get_firefox_extension_id()]}
    return common | {"allowed_origins": [f"chrome-extension://{get_chromium_extension_id()}/"]}


def write_manifest(location: ManifestLocation, family: BrowserFamily, launcher: Path) -> None:
    location.path.parent.mkdir(parents=True, exist_ok=True)
    try:
        write_atomically(location.path, json.dumps(build_manifest(family, launcher), indent=2).encode() + b"\n")
    except OSError as error:  # Report the manifest's path instead of the temporary file's.
        raise OSError(error.errno, error.strerror, str(location.path)) from None
    if sys.platform == "win32" and location.registry_key:
        winreg.SetValue(winreg.HKEY_CURRENT_USER, location.registry_key, winreg.REG_SZ, str(location.path))


def find_manifest_error(location: ManifestLocation, family: BrowserFamily, launcher: Path) -> str | None:
    """Return why the browser would not start `launcher`, or would let another extension start it."""
    if location.registry_key and _read_registry_value(location.registry_key) != str(location.path):
        return rf"The value of the registry key HKEY_CURRENT_USER\{location.registry_key} is not {location.path}."
    if not location.path.exists():
        return f"{location.path} is missing."
    manifest = _read_json_object(location.path)
    if manifest is None:
        return f"{location.path} cannot be read as a JSON object."
    for key, expected in build_manifest(family, launcher).items():
        if manifest.get(key) != expected:
            return f"{location.path} has {key} {json.dumps(manifest.get(key))}, expected {json.dumps(expected)}."
    return None


def remove_manifest(path: Path, launcher: Path) -> bool:
    """Return False if `path` does not exist, or belongs to a working installation with another PAGEGATE_HOME."""
    target = (_read_json_object(path) or {}).get("path")
    if not path.exists() or (isinstance(target, str) and Path(target) != launcher and Path(target).exists()):
        return False
    path.unlink()
    return True


def remove_registry_key(location: ManifestLocation) -> None:
    """Do nothing if the key points to another installation's manifest."""
    key = location.registry_key
    if sys.platform == "win32" and key and _read_registry_value(key) == str(location.path):
        winreg.DeleteKey(winreg.HKEY_CURRENT_USER, key)


def _read_registry_value(key: str) -> str | None:
    if sys.platform == "win32":
        with suppress(FileNotFoundError):
            return winreg.QueryValue(winreg.HKEY_CURRENT_USER, key)
    return None


def _read_extension_manifest() -> Any:
    return json.loads((paths.get_extension_dir() / "manifest.json").read_bytes())


def _read_json_object(path: Path) -> dict[str, Any] | None:
    try:
        value = json.loads(path.read_bytes())
    except OSError, ValueError:
        return None
    return value if isinstance(value, dict) else None
