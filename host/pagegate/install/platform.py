"""The operating system, home directory and environment as a value, so any system's paths can be computed in tests."""

import os
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Self

type System = Literal["linux", "macos", "windows"]

_SYSTEM_BY_SYS_PLATFORM: frozendict[str, System] = frozendict(darwin="macos", win32="windows")
# These relocate Pagegate's files. Browsers and MCP clients do not inherit them from the user's shell.
DIRECTORY_VARIABLES = ("PAGEGATE_HOME", "XDG_CONFIG_HOME", "XDG_STATE_HOME")


@dataclass(frozen=True)
class Platform:
    system: System
    home: Path
    environment: Mapping[str, str] = frozendict()
    root: Path = Path("/")

    @classmethod
    def detect(cls) -> Self:
        return cls(_SYSTEM_BY_SYS_PLATFORM.get(sys.platform, "linux"), Path.home(), os.environ)

    def get_directory(self, *variable_names: str, default: str) -> Path:
        """Return the first non-empty variable of `variable_names`, or else `default` under the home directory."""
        return Path(next(filter(None, map(self.environment.get, variable_names)), self.home / default))

    def get_directory_overrides(self) -> dict[str, str]:
        """Return the non-empty DIRECTORY_VARIABLES, with absolute paths as values."""
        values = {name: self.environment.get(name) for name in DIRECTORY_VARIABLES}
        return {name: str(Path(value).expanduser().absolute()) for name, value in values.items() if value}
