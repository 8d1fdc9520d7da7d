"""Output and exit statuses. Control characters are removed, so that no page can send escape codes to the terminal."""

import json
import re
import sys
from pathlib import Path

from pagegate.core.errors import ErrorCode
lazy from pagegate.system.files import write_atomically

EXIT_FAILURE = 1
EXIT_USAGE = 2
EXIT_DENIED = 3
EXIT_APPROVAL_PENDING = 4
EXIT_SETUP_ERROR = 5
EXIT_INTERRUPTED = 130
EXIT_BROKEN_PIPE = 141

_EXIT_STATUS_BY_CODE: frozendict[ErrorCode, int] = frozendict(
    {
        "invalid_arguments": EXIT_USAGE,
        "invalid_url": EXIT_USAGE,
        "host_denied": EXIT_DENIED,
        "user_denied": EXIT_DENIED,
        "private_address": EXIT_DENIED,
        "approval_pending": EXIT_APPROVAL_PENDING,
    }
)
# These replace a failure's `suggestion`, which is written for agents.
_HINT_BY_CODE: frozendict[ErrorCode, str] = frozendict(
    {
        "approval_pending": "Respond with `pagegate approve` and run this command again, or add --ask.",
        "private_address": "To allow one local server, run `pagegate policy allow --local HOST:PORT`.",
        "sign_in_required": "Sign in with your browser, and add --signed-in.",
        "browser_unavailable": "Run `pagegate doctor` to find the cause.",
    }
)
_CONTROL_CHARACTERS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def print_output(text: str) -> None:
    """Write UTF-8 regardless of the locale, so that redirected output loses no characters."""
    sys.stdout.flush()
    sys.stdout.buffer.write(_CONTROL_CHARACTERS.sub("", text.removesuffix("\n")).encode(errors="replace") + b"\n")


def write_output(text: str, output_file: str | None) -> None:
    """Print `text` if `output_file` is None or "-". An existing regular file is replaced atomically."""
    if output_file is None or output_file == "-":
        print_output(text)
        return
    path, data = Path(output_file), text.removesuffix("\n").encode(errors="replace") + b"\n"
    try:
        if path.is_file():
            write_atomically(path.resolve(), data)
        else:  # A new file, or a device such as /dev/null.
            path.write_bytes(data)
    except OSError as error:  # Report `output_file` instead of the temporary file.
        raise OSError(error.errno, error.strerror, output_file) from None


def print_error(text: str) -> None:
    print(f"pagegate: {_CONTROL_CHARACTERS.sub('', text)}", file=sys.stderr)


def print_progress(text: str) -> None:
    if sys.stderr.isatty():
        print_error(sanitize_line(text))


def report_failure(code: ErrorCode, message: str) -> int:
    """Print the failure, and return the exit status for `code`."""
    print_error(f"{message} ({code}) {_HINT_BY_CODE.get(code, '')}".strip())
    return _EXIT_STATUS_BY_CODE.get(code, EXIT_FAILURE)


def format_json(value: object, indent: int | None = 2) -> str:
    """Escape the control characters that `json` leaves literal, which `print_output` would remove."""
    text = json.dumps(value, ensure_ascii=False, indent=indent)
    return _CONTROL_CHARACTERS.sub(lambda match: f"\\u{ord(match[0]):04x}", text)


def sanitize_line(text: str) -> str:
    """Replace line breaks and invisible or bidirectional characters in untrusted text with U+FFFD."""
    return "".join(character if character.isprintable() else "\ufffd" for character in text)
