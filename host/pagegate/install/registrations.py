"""Register and unregister browsers. registrations.json lists them, since a profile's manifest cannot be discovered."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock

from pagegate.core.errors import SetupError
from pagegate.install.browsers import (
    BROWSERS,
    Browser,
    ManifestLocation,
    get_manifest_location,
    has_per_profile_manifests,
)
from pagegate.install.manifests import (
    get_launcher_path,
    remove_manifest,
    remove_registry_key,
    write_launcher,
    write_manifest,
)
from pagegate.install.platform import Platform
from pagegate.system import paths
from pagegate.system.files import write_atomically


@dataclass(frozen=True)
class Registration:
    browser: Browser
    location: ManifestLocation
    profile_dir: Path | None = None

    @property
    def label(self) -> str:
        return f"{self.browser.name} in {self.profile_dir}" if self.profile_dir else self.browser.name


def create_registration(browser: Browser, platform: Platform, profile_dir: Path | None = None) -> Registration:
    profile_dir = profile_dir if has_per_profile_manifests(browser, platform) else None
    location = get_manifest_location(browser, platform, paths.get_state_dir(), profile_dir)
    return Registration(browser, location, profile_dir)


def list_registrations() -> list[Registration]:
    """Omit registrations whose `profile_dir` is deleted or on an unmounted drive."""
    return [
        registration
        for registration in _read_registrations()
        if registration.profile_dir is None or registration.profile_dir.exists()
    ]


def has_registrations() -> bool:
    return _get_registrations_file().exists()


def quarantine_corrupt_registrations() -> Path | None:
    """Rename an unreadable registrations.json and return its new path. It may still show the profile directories."""
    with _create_lock():
        try:
            _read_registrations()
        except SetupError:
            return _get_registrations_file().replace(_get_registrations_file().with_suffix(".damaged"))
    return None


def refresh_launcher(platform: Platform) -> None:
    """Rewrite an existing launcher, which may contain another release's module paths or interpreter."""
    with _create_lock():
        if get_launcher_path(platform).exists():
            write_launcher(platform)


def add_registration(registration: Registration, platform: Platform) -> None:
    with _create_lock():
        existing = _read_registrations()
        write_manifest(registration.location, registration.browser.family, write_launcher(platform))
        _write_registrations([*existing, registration])


def remove_registrations(registrations: list[Registration], platform: Platform) -> tuple[list[Path], list[OSError]]:
    """Return the paths of the removed manifests, and an error for each manifest that could not be removed.

    A manifest that a remaining registration shares is kept. The launcher is removed with the last registration.
    """
    launcher = get_launcher_path(platform)
    removed_paths, errors = [], []
    with _create_lock():
        locations = {registration.location for registration in registrations}
        kept_locations = {other.location for other in list_registrations() if other not in registrations}
        for location in locations - kept_locations:
            remove_registry_key(location)
        for path in sorted({location.path for location in locations} - {location.path for location in kept_locations}):
            try:
                if remove_manifest(path, launcher):
                    removed_paths.append(path)
            except OSError as error:
                errors.append(error)
        if kept_locations:
            _write_registrations(other for other in _read_registrations() if other not in registrations)
        else:
            _get_registrations_file().unlink(missing_ok=True)
            launcher.unlink(missing_ok=True)
    return removed_paths, errors


def _get_registrations_file() -> Path:
    return paths.get_state_dir() / "registrations.json"


def _create_lock() -> FileLock:
    return FileLock(paths.get_state_dir() / "registrations.lock")


def _read_registrations() -> list[Registration]:
    """The format has no version field, so it must not change. docs/install.md specifies it."""
    file = _get_registrations_file()
    try:
        rows = json.loads(file.read_bytes()) if file.exists() else []
        return [_parse_row(row) for row in rows]
    except OSError, ValueError, TypeError:
        raise SetupError(f"{file} is corrupt.") from None


def _parse_row(row: object) -> Registration:
    match row:
        case [str(key), str(path), str() | None as registry_key, str() | None as profile_dir] if key in BROWSERS:
            location = ManifestLocation(Path(path), registry_key)
            return Registration(BROWSERS[key], location, Path(profile_dir) if profile_dir else None)
    raise ValueError(f"invalid registration row: {row!r}")


def _write_registrations(registrations: Iterable[Registration]) -> None:
    rows = [
        (registration.browser.key, *registration.location, registration.profile_dir)
        for registration in dict.fromkeys(registrations)
    ]
    write_atomically(_get_registrations_file(), json.dumps(rows, indent=1, default=str).encode())
