"""The locations of the config and state files. `PAGEGATE_HOME` puts all of them in one directory."""

import os
from pathlib import Path

lazy import platformdirs


def _get_home_override() -> Path | None:
    home = os.environ.get("PAGEGATE_HOME")
    return Path(home).expanduser().absolute() if home else None


def get_config_file() -> Path:
    return (_get_home_override() or platformdirs.user_config_path("pagegate", appauthor=False)) / "config.toml"


def get_state_dir() -> Path:
    """The directory for tokens, logs and locks. It is created with mode 0700 if it does not exist."""
    directory = _get_home_override() or platformdirs.user_state_path("pagegate", appauthor=False)
    directory.mkdir(mode=0o700, parents=True, exist_ok=True)
    return directory


def get_extension_dir() -> Path:
    """Inside the package if it was installed from a wheel, and otherwise at the root of the checkout."""
    package_directory = Path(__file__).resolve().parents[1]
    bundled_directory = package_directory / "extension"
    return bundled_directory if bundled_directory.is_dir() else package_directory.parents[1] / "extension"


def get_token_file() -> Path:
    return get_state_dir() / "token"


def get_owner_token_file() -> Path:
    return get_state_dir() / "owner-token"


def get_host_file() -> Path:
    """The file that stores the PID and port of the running host."""
    return get_state_dir() / "host.json"


def get_lock_file() -> Path:
    return get_state_dir() / "host.lock"


def get_log_file() -> Path:
    return get_state_dir() / "host.log"
