"""The activity log: one JSON line for each decision, in two rotated files of bounded size."""

import json
import logging
import time
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

from pagegate.consent.context import Access
from pagegate.consent.notifier import ChangeNotifier
from pagegate.core.redaction import redact
from pagegate.policy.rules import OWN_PORT_RULE

log = logging.getLogger(__name__)

FILE_NAME = "activity.jsonl"
MAX_FILE_BYTES = 4_000_000
MAX_URL_LENGTH = 2000
RECENT_ENTRY_COUNT = 100

# Values of the stored field `by`, which also holds the text of a rule or of a failure.
BY_LATE_RESPONSE = "user, earlier"
BY_PUBLIC_TO_PRIVATE = "from a public page"
_REASONS = frozendict(
    {BY_LATE_RESPONSE: "late_response", BY_PUBLIC_TO_PRIVATE: "public_to_private", OWN_PORT_RULE: "own_port"}
)
_BY_USER_PREFIX = "user, "


def format_user_response(interface: str, response: str) -> str:
    """The value of `by` for a response to an approval request."""
    return f"{_BY_USER_PREFIX}{interface}: {response}"


def get_reason(decided_by: str) -> str | None:
    """The code for a value of `by` that the confirmation page treats specially, such as `user_always`."""
    if decided_by.startswith(_BY_USER_PREFIX) and decided_by not in _REASONS:
        return f"user_{decided_by.rpartition(' ')[2]}"
    return _REASONS.get(decided_by)


def read_activity(directory: Path, max_count: int | None = None) -> list[dict[str, Any]]:
    """The last `max_count` entries, oldest first. A line truncated by a crash or a full disk is skipped."""
    lines: list[bytes] = []
    for path in (directory / f"{FILE_NAME}.1", directory / FILE_NAME):
        with suppress(FileNotFoundError):
            lines += path.read_bytes().splitlines()
    return list(islice(_parse_entries(reversed(lines)), max_count))[::-1]


def _parse_entries(lines: Iterable[bytes]) -> Iterator[dict[str, Any]]:
    for line in lines:
        with suppress(ValueError):
            yield json.loads(line)


class ActivityLog:
    def __init__(self, directory: Path, notifier: ChangeNotifier) -> None:
        self.recent_entries = deque(read_activity(directory, RECENT_ENTRY_COUNT), maxlen=RECENT_ENTRY_COUNT)
        self._path = directory / FILE_NAME
        self._notifier = notifier
        self._last_line_may_be_truncated = self._path.exists()

    def record(self, access: Access, verdict: str, decided_by: str, code: str | None = None) -> None:
        entry = {
            "time": round(time.time(), 3),
            "url": redact(access.url.href)[:MAX_URL_LENGTH],
            "agent": access.agent,
            "tool": access.tool,
            "identity": access.identity,
            "endpoint": access.url.endpoint,
            "verdict": verdict,
            "by": decided_by,
            "code": code,
        }
        self.recent_entries.append(entry)
        self._notifier.notify()
        separator = b"\n" if self._last_line_may_be_truncated else b""
        try:
            with self._path.open("ab") as file:
                file.write(separator + json.dumps(entry).encode() + b"\n")
                is_full = file.tell() > MAX_FILE_BYTES
            self._last_line_may_be_truncated = False
            if is_full:
                self._path.replace(self._path.with_name(f"{FILE_NAME}.1"))
        except OSError as error:
            self._last_line_may_be_truncated = True
            log.error("%s could not be written: %s", self._path, error)
