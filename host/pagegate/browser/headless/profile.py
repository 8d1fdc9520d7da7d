"""The headless browser's temporary profile. It holds only preferences that have no flag; pages never write to it."""

import json
import os
import re
import shutil
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from pagegate.config.settings import Settings
from pagegate.core.errors import Failure
from pagegate.system import paths

_PEM_CERTIFICATE = re.compile(r"-----BEGIN CERTIFICATE-----([^-]+)-----END CERTIFICATE-----")
_PROFILE_PREFIX = "headless-profile-"
_NETWORK_PREDICTION_DISABLED = 2


@dataclass(frozen=True)
class LaunchOptions:
    """When these change, the next read starts a new browser."""

    executable: Path
    ca_certificates: tuple[str, ...]  # From ca_file, in base64.

    @classmethod
    def from_settings(cls, executable: Path, settings: Settings) -> Self:
        try:
            pem = settings.ca_file.read_text("latin-1") if settings.ca_file else ""
        except OSError as error:
            raise Failure("tls", f"ca_file cannot be read: {error.strerror}.", "Tell the user.") from None
        return cls(executable, tuple("".join(encoded.split()) for encoded in _PEM_CERTIFICATE.findall(pem)))


@dataclass(frozen=True)
class Profile:
    directory: Path

    @property
    def artifacts_dir(self) -> Path:
        """Playwright's default is a directory in /tmp, which remains if its driver is killed."""
        return self.directory / "artifacts"

    @property
    def environment(self) -> dict[str, str]:
        """A crash dump contains page text, and by default is stored with those of the user's own browser."""
        return {**os.environ, "BREAKPAD_DUMP_LOCATION": str(self.directory / "crashes")}


@contextmanager
def create_temporary_profile(options: LaunchOptions) -> Iterator[Profile]:
    preferences = {
        "certificates": {"ca_certificates": options.ca_certificates},
        "net": {"network_prediction_options": _NETWORK_PREDICTION_DISABLED},
        "plugins": {"always_open_pdf_externally": True},  # A PDF becomes a download, and downloads are blocked.
        "webrtc": {"ip_handling_policy": "disable_non_proxied_udp"},
        # Chromium passes these schemes to the user's mail client without confirmation, even when headless.
        "policy": {"url_blocklist": ["mailto:*", "news:*", "snews:*"]},
    }
    parent_dir = _get_snap_dir() if _is_snap(options.executable) else paths.get_state_dir()
    parent_dir.mkdir(parents=True, exist_ok=True)
    directory = Path(tempfile.mkdtemp(prefix=_get_host_prefix(), dir=parent_dir))
    try:
        preferences_file = directory / "Default/Preferences"
        preferences_file.parent.mkdir()
        preferences_file.write_text(json.dumps(preferences))
        yield Profile(directory)
    finally:
        _remove_profile(directory)


def remove_stale_profiles() -> None:
    """Remove the profiles of a host that was killed. Call this before the current host creates one."""
    state_dir, snap_dir = paths.get_state_dir(), _get_snap_dir()
    for directory in [*state_dir.glob(f"{_PROFILE_PREFIX}*"), *snap_dir.glob(f"{_get_host_prefix()}*")]:
        _remove_profile(directory)


def _get_host_prefix() -> str:
    """Hosts with different state directories share the snap's directory."""
    return f"{_PROFILE_PREFIX}{zlib.crc32(bytes(paths.get_state_dir())):08x}-"


def _remove_profile(directory: Path) -> None:
    # Chromium creates a directory in /tmp for its socket, and removes it only on a clean exit.
    with suppress(OSError):
        socket_dir = directory / (directory / "SingletonSocket").readlink().parent
        for name in ("SingletonSocket", "SingletonCookie"):
            (socket_dir / name).unlink(missing_ok=True)
        socket_dir.rmdir()
    shutil.rmtree(directory, ignore_errors=True)


def _is_snap(executable: Path) -> bool:
    return executable.name.startswith("chromium") and Path("/snap/bin/chromium").exists()


def _get_snap_dir() -> Path:
    """A snap can access neither hidden directories nor the real /tmp."""
    return Path.home() / "snap/chromium/common"
