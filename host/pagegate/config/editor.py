"""Adds and removes host rules in config.toml, preserving the user's comments and formatting."""

import codecs
import tomllib
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal, NamedTuple

import tomlkit
from filelock import FileLock

from pagegate.config.loader import parse_settings, read_config_bytes
from pagegate.config.settings import TOOL_NAMES, Settings, ToolName
from pagegate.core.errors import SetupError
from pagegate.policy.hosts import parse_allowed_host, parse_denied_host, parse_local_host
from pagegate.system import paths
from pagegate.system.files import write_atomically

type ListKey = Literal["allowed_hosts", "denied_hosts", "local_hosts"]
type ListMutation = Callable[[list[str]], None]

HOST_PARSERS: frozendict[ListKey, Callable[[str], str]] = frozendict(
    {"allowed_hosts": parse_allowed_host, "denied_hosts": parse_denied_host, "local_hosts": parse_local_host}
)
LOCK_TIMEOUT_SECONDS = 5
MAX_EDIT_ATTEMPTS = 5


class HostRule(NamedTuple):
    key: ListKey
    host: str  # In canonical form.
    tool: ToolName | None = None  # None for all tools.


def list_host_rules(settings: Settings) -> Iterator[HostRule]:
    for tool in (None, *TOOL_NAMES):
        if section := settings.get_tool_settings(tool) if tool else settings.policy:
            for key in HOST_PARSERS:
                yield from (HostRule(key, host, tool) for host in dict.fromkeys(getattr(section, key)))


def add_rule(path: Path, rule: HostRule) -> None:
    add_hosts(path, rule.key, [rule.host], rule.tool)


def add_hosts(path: Path, key: ListKey, new_hosts: Sequence[str], tool: ToolName | None) -> None:
    """Add all of `new_hosts` in one atomic write."""

    def append_missing(hosts: list[str]) -> None:
        existing_hosts = set(map(HOST_PARSERS[key], hosts))
        hosts.extend(host for host in dict.fromkeys(new_hosts) if host not in existing_hosts)

    _edit_list(path, key, tool, append_missing)


def remove_rule(path: Path, rule: HostRule) -> None:
    def remove_matching(hosts: list[str]) -> None:
        for index in reversed(range(len(hosts))):
            if HOST_PARSERS[rule.key](hosts[index]) == rule.host:
                del hosts[index]

    _edit_list(path, rule.key, rule.tool, remove_matching)


def _edit_list(path: Path, key: ListKey, tool: ToolName | None, mutate: ListMutation) -> None:
    table_path = ["tool_settings", tool] if tool else ["policy"]
    path = path.resolve()  # Replace the target of a symlink, not the symlink itself.
    try:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with FileLock(paths.get_state_dir() / "config.lock", timeout=LOCK_TIMEOUT_SECONDS):
            if any(_try_edit(path, table_path, key, mutate) for _ in range(MAX_EDIT_ATTEMPTS)):
                return
    except OSError as error:
        raise SetupError(f"{path} could not be saved: {error.strerror or error}.") from None
    raise SetupError(f"{path} could not be saved: another program changed it during {MAX_EDIT_ATTEMPTS} attempts.")


def _try_edit(path: Path, table_path: list[str], key: ListKey, mutate: ListMutation) -> bool:
    """Return False if the file changed during the edit. Text editors do not take the lock."""
    original = read_config_bytes(path)
    edited = _apply_mutation(original, path, table_path, key, mutate)
    return write_atomically(path, edited, precondition=lambda: read_config_bytes(path) == original)


def _apply_mutation(data: bytes, path: Path, table_path: list[str], key: ListKey, mutate: ListMutation) -> bytes:
    parse_settings(data, path)  # Raises, so that an invalid file is never overwritten.
    text = _append_table_if_missing(data.decode("utf-8-sig").replace("\r\n", "\n"), table_path)
    document, expected = tomlkit.parse(text), tomllib.loads(text)
    mutate(_get_or_create_list(document, table_path, key, tomlkit.inline_table))
    mutate(_get_or_create_list(expected, table_path, key, dict))
    text = tomlkit.dumps(document)
    if tomllib.loads(text) != expected:
        raise SetupError(f"{path} has a layout that cannot be edited safely. Edit {key} manually.")
    bom = codecs.BOM_UTF8 if data.startswith(codecs.BOM_UTF8) else b""
    return bom + (text.replace("\n", "\r\n") if b"\r\n" in data else text).encode()


def _append_table_if_missing(text: str, table_path: list[str]) -> str:
    """tomlkit would insert the table next to a dotted key, where it would capture the keys that follow."""
    separator = "\n\n" if text else ""
    extended_text = text.rstrip("\n") + separator + f"[{'.'.join(table_path)}]\n"
    with suppress(tomllib.TOMLDecodeError):  # The table exists, or its parent is an inline table.
        tomllib.loads(extended_text)
        return extended_text
    return text


def _get_or_create_list(table: Any, table_path: list[str], key: str, create_table: Callable[[], object]) -> Any:
    for name in table_path:
        if name not in table:
            table[name] = create_table()
        table = table[name]
    if key not in table:
        table[key] = []
    return table[key]
