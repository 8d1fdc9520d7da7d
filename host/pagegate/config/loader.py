"""Loads config.toml, and turns validation errors into messages that name the key and the fix."""

import difflib
import tomllib
from io import FileIO
from pathlib import Path
from typing import Any, get_args

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from pagegate.config.settings import PolicySettings, Settings
from pagegate.core.errors import SetupError

# Keys of other tools, for which fuzzy matching would not suggest the equivalent.
_EQUIVALENT_KEYS = frozendict(enable_js_rendering="js_rendering_mode", blocked_hosts="denied_hosts")
MAX_REPORTED_ERRORS = 5


def parse_settings(data: bytes, path: Path) -> Settings:
    try:
        return Settings.model_validate(tomllib.loads(data.decode("utf-8-sig")))
    except UnicodeDecodeError:
        raise SetupError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        raise SetupError(f"{path} is not valid TOML: {error}.") from None
    except ValidationError as error:
        details = " ".join(map(_format_validation_error, error.errors()[:MAX_REPORTED_ERRORS]))
        raise SetupError(f"{path}: {details}") from None


def read_config_bytes(path: Path) -> bytes:
    """A missing file reads as empty."""
    try:
        with FileIO(path) as file:  # Called for every hop. Buffered I/O would double the cost.
            return file.read()
    except FileNotFoundError:
        return b""
    except OSError as error:
        raise SetupError(f"{path} cannot be read: {error.strerror}.") from None


class ConfigFile:
    """Reloads the settings when the file changes. It compares bytes, since a coarse mtime can miss an edit."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._last_valid: tuple[bytes, Settings] | None = None
        self._last_error: tuple[bytes, str] | None = None

    def load(self) -> Settings:
        data = read_config_bytes(self.path)
        if self._last_valid is None or self._last_valid[0] != data:
            if self._last_error and self._last_error[0] == data:
                raise SetupError(self._last_error[1])
            try:
                self._last_valid = data, parse_settings(data, self.path)
            except SetupError as error:
                self._last_error = data, str(error)
                raise
        return self._last_valid[1]

    def get_last_valid(self) -> Settings:
        """For display, such as listing tools, while the file is invalid. Never use it to authorize a read."""
        try:
            return self.load()
        except SetupError:
            return self._last_valid[1] if self._last_valid else Settings()


def _format_validation_error(error: ErrorDetails) -> str:
    keys = [part for part in error["loc"] if isinstance(part, str)]
    name = ".".join(keys)
    if error["type"] == "extra_forbidden":
        return f"Unknown key {name}. {_suggest_key(keys)}"
    if error["type"] == "literal_error":
        choices = error["ctx"]["expected"].replace(" or ", ", ").replace("'", "").split(", ")
        closest = _find_closest_match(str(error["input"]), choices)
        return f"{name} cannot be {error['input']!r}. Did you mean {closest!r}? Expected {error['ctx']['expected']}."
    if error["type"] == "tuple_type":
        return f"{name} must be a list, such as [{error['input']!r}]."
    return f"{name}: {error['msg'].removeprefix('Value error, ').removesuffix('.')}."


def _find_closest_match(word: str, choices: list[str]) -> str:
    return difflib.get_close_matches(word.lower(), choices, n=1, cutoff=0)[0]


def _suggest_key(keys: list[str]) -> str:
    section: Any = Settings
    for key in keys[:-1]:
        annotation = section.model_fields[key].annotation
        section = next(iter(get_args(annotation)), annotation)
    key = _EQUIVALENT_KEYS.get(keys[-1], keys[-1])
    if key not in section.model_fields:
        if key in PolicySettings.model_fields:
            return f"Put {key} under [policy]."
        if key in Settings.model_fields:
            return f"Put {key} at the top of the file, above any [section]."
    return f"Did you mean {_find_closest_match(key, list(section.model_fields))}?"
