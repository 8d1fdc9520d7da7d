"""The exception types, and the error codes that agents branch on. Codes are stable; messages are not."""

from typing import Literal

ErrorCode = Literal[
    "invalid_arguments",
    "invalid_url",
    "host_denied",
    "user_denied",
    "approval_pending",
    "private_address",
    "too_many_redirects",
    "http_status",
    "timeout",
    "network",
    "tls",
    "too_large",
    "unsupported_type",
    "browser_unavailable",
    "sign_in_required",
    "model_failed",
    "file_exists",
    "busy",
]

# Agents read these, so none explains how to approve a host.
SUGGESTIONS: frozendict[ErrorCode, str] = frozendict(
    {
        "invalid_arguments": "Correct the argument and call again.",
        "invalid_url": "Pass an absolute http or https URL with no user name or password.",
        "host_denied": "Use another source, or tell the user that this host is blocked.",
        "user_denied": "Do not retry. Use another source, or ask the user how to proceed.",
        "approval_pending": "Tell the user that Pagegate is waiting for their response, then repeat this call.",
        "private_address": "Use a public URL, or tell the user that you need this one.",
        "too_many_redirects": "Try the page's final URL, or another source.",
        "http_status": "Check the URL, or try another source.",
        "timeout": "Try again later, or use another source.",
        "network": "Check the hostname, or try again later.",
        "tls": "Use another source, or tell the user that this site's certificate is not trusted.",
        "too_large": "Look for a smaller page with the same content.",
        "unsupported_type": "Look for an HTML, text or PDF version.",
        "browser_unavailable": "Read the page without a browser, or ask the user to open theirs.",
        "sign_in_required": "Call again with signed_in: true, and the user will be asked.",
        "model_failed": "Read the passages instead.",
        "file_exists": "Choose another file name, or pass overwrite: true.",
        "busy": "Wait a few seconds and call again.",
    }
)


class Failure(Exception):
    """An error that is returned to the caller as data: a code, a message and a suggested next step."""

    def __init__(self, code: ErrorCode, message: str, suggestion: str | None = None) -> None:
        super().__init__(code, message, suggestion)
        self.code: ErrorCode = code
        self.message = message
        self.suggestion = suggestion or SUGGESTIONS[code]

    def __str__(self) -> str:
        return self.message


def create_too_large_error(hostname: str, max_content_length: int) -> Failure:
    return Failure("too_large", f"The page at {hostname} exceeds max_content_length ({max_content_length:,} bytes).")


class SetupError(Exception):
    """A local problem that the user must fix, such as an invalid config or a port that is in use."""
