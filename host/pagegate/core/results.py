"""The result types of the tools, as sent in `structuredContent` and returned by `pagegate.Client`."""

from typing import NotRequired, TypedDict

from pagegate.core.errors import ErrorCode, Failure
from pagegate.core.redaction import redact

APPROVAL_PROGRESS_PREFIX = "Waiting for the user to approve"  # Starts the progress message of an approval request.


class ErrorResult(TypedDict):
    error: str
    code: ErrorCode
    suggestion: str


class FailedPage(ErrorResult):
    url: str


class PageLink(TypedDict):
    text: str
    url: str


class Page(TypedDict):
    url: str
    final_url: str
    status: int
    content_type: str
    title: str
    content: str
    offset: int
    total_chars: int
    truncated: bool
    next_offset: int | None
    via: str
    signed_in: bool
    cached: bool
    notes: list[str]
    headline: NotRequired[str]  # As Markdown, if `content` omits it because it duplicates `title`.
    links: NotRequired[list[PageLink]]  # Only for a call with `prompt`.
    matches: NotRequired[list[int]]  # Only for a call with `find`.


class PagesResult(TypedDict):
    pages: list[Page | FailedPage]
    answer: NotRequired[str]
    sources: NotRequired[list[str]]


class SearchResult(TypedDict):
    title: str
    url: str
    snippet: str


class SearchResponse(TypedDict):
    abstract: str
    results: list[SearchResult]
    notes: list[str]


def serialize_failure(failure: Failure) -> ErrorResult:
    return {"error": redact(failure.message), "code": failure.code, "suggestion": redact(failure.suggestion)}
