"""Four drop-in replacements for the tools of other agents, with the same names and result fields."""

import asyncio
from pathlib import Path
from typing import Any

from pydantic import Field

from pagegate.core.document import OutputFormat
from pagegate.core.errors import Failure
from pagegate.core.urls import normalize_user_url, parse_url
from pagegate.pipeline.models import LoadedPage, Request
from pagegate.pipeline.pagination import find_window_end
from pagegate.system import paths
from pagegate.system.files import write_atomically
from pagegate.tools.arguments import Arguments, HeaderValue, PositiveInt
from pagegate.tools.context import CallContext, ToolResult
from pagegate.tools.formatting import format_section, format_single_line
from pagegate.tools.pages import MAX_HEADLINE_LENGTH, get_content_type, get_page_budget

# Enough to debug a development server. None of these can contain a session credential.
LOCAL_RESPONSE_HEADERS = ("content-type", "content-length", "cache-control", "etag", "last-modified", "server")
OMISSION_MARKER = "\n\n[{} more characters were omitted.]"


class UrlArguments(Arguments):
    url: str


class SourceArguments(UrlArguments):
    user_agent: HeaderValue | None = None
    accept: HeaderValue | None = Field(None, description="The Accept header")
    preserve_source: bool = Field(False, description="Keep head, script, style and class")


class MarkdownArguments(UrlArguments):
    user_agent: HeaderValue | None = None
    save_as_file: str | None = Field(None, description="Save the whole page to this filename; returns no content")
    overwrite: bool = False


class TextArguments(UrlArguments):
    max_chars: PositiveInt = 10_000


async def http_get_web_page(call: CallContext, arguments: SourceArguments) -> ToolResult:
    headers = _drop_empty_headers({"User-Agent": arguments.user_agent, "Accept": arguments.accept})
    output_format: OutputFormat = "source" if arguments.preserve_source else "compact"
    page = await _read_page(call, arguments.url, output_format, headers=headers, render_js=False)
    body, max_length = page.document.markdown, call.limits.max_chars_per_url
    if len(body) > max_length:
        message = f"The page has {len(body):,} characters; max_chars_per_url is {max_length:,}."
        raise Failure("too_large", message, "Read it as Markdown instead.")
    content_type = get_content_type(page)
    text = format_section(str(page.request.url), [], f"Content-Type: {content_type}", body)
    return ToolResult({"content_type": content_type, "body": body}, text)


async def http_get_web_page_as_markdown(call: CallContext, arguments: MarkdownArguments) -> ToolResult:
    save_dir, filename = call.settings.save_dir, arguments.save_as_file
    if filename:  # Validate first, so that an invalid filename causes no HTTP request and no approval request.
        _resolve_save_path(save_dir, filename, arguments.overwrite)
    headers = _drop_empty_headers({"User-Agent": arguments.user_agent})
    page = await _read_page(call, arguments.url, "fenced", headers=headers)
    url = str(page.request.url)
    if filename:
        path = await asyncio.to_thread(_save_file, save_dir, filename, page.document.markdown, arguments.overwrite)
        return ToolResult({"url": url, "saved_as_file": str(path)}, "\n".join([f"Saved {url} as {path}", *page.notes]))
    markdown, truncation_note = _truncate_page(page, call.limits.max_chars_per_url)
    text = format_section(url, [truncation_note, *page.notes], markdown)
    return ToolResult({"url": url, "markdown": markdown, "truncated": bool(truncation_note)}, text)


async def fetch_webpage(call: CallContext, arguments: UrlArguments) -> ToolResult:
    page = await _read_page(call, arguments.url, "main")
    total_length, budget = len(page.document.markdown), call.limits.max_chars_per_url
    if total_length > budget:
        budget = max(0, budget - len(OMISSION_MARKER.format(total_length)))
    content, truncation_note = _truncate_page(page, budget)
    if truncation_note:
        content += OMISSION_MARKER.format(total_length - len(content))
    headline = page.document.headline[:MAX_HEADLINE_LENGTH]
    text = format_section(str(page.request.url), [truncation_note, *page.notes], headline, content)
    return ToolResult({"content": content}, text)


async def fetch_url(call: CallContext, arguments: TextArguments) -> ToolResult:
    page = await _read_page(call, arguments.url, "text", render_js=False, https_only=True)
    url = str(page.request.url)
    text, truncation_note = _truncate_page(page, get_page_budget(call, arguments.max_chars))
    data: dict[str, Any] = {"url": url, "text": text, "truncated": bool(truncation_note)}
    notes = [truncation_note, *page.notes]
    if not page.routes[-1].is_local:
        return ToolResult(data, format_section(url, notes, text))
    headers = {name: format_single_line(page.headers[name]) for name in LOCAL_RESPONSE_HEADERS if name in page.headers}
    header_lines = "\n".join(f"{name}: {value}" for name, value in headers.items())
    data |= {"status": page.status, "headers": headers, "local": True}
    return ToolResult(data, format_section(url, [f"Local server, status {page.status}.", *notes], header_lines, text))


async def _read_page(call: CallContext, raw_url: str, output_format: OutputFormat, **options: Any) -> LoadedPage:
    request = Request(parse_url(normalize_user_url(raw_url)), output_format, **options)
    page, _ = await call.services.reader.read(request, call.create_authorizer())
    return page


def _drop_empty_headers(headers: dict[str, str | None]) -> tuple[tuple[str, str], ...]:
    return tuple((name, value) for name, value in headers.items() if value)


def _truncate_page(page: LoadedPage, max_length: int) -> tuple[str, str]:
    """Return up to `max_length` characters of `page`, and a truncation note, which is "" if the text is complete."""
    markdown = page.document.markdown
    end = find_window_end(markdown, page.converted.break_offsets, 0, max_length)
    return markdown[:end], f"Showing first {end} of {len(markdown)} characters." if end < len(markdown) else ""


# The `save_as_file` argument


def _save_file(save_dir: Path | None, filename: str, text: str, overwrite: bool) -> Path:
    path = _resolve_save_path(save_dir, filename, overwrite)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(path, text.encode(), overwrite=overwrite)
    except OSError as error:
        if isinstance(error, FileExistsError) and path.exists():
            raise _create_file_exists_failure(path) from None
        raise Failure("invalid_arguments", f"save_as_file: cannot write {path}: {error.strerror}.") from None
    return path


def _resolve_save_path(save_dir: Path | None, filename: str, overwrite: bool) -> Path:
    """Return the absolute path for `filename`. Raise unless it is inside `save_dir` and may be written."""
    if save_dir is None:
        suggestion = "Omit save_as_file, or ask the user to set save_dir in Pagegate's config."
        raise Failure("invalid_arguments", "save_as_file: save_dir is not set.", suggestion)
    argument = f"save_as_file: {filename[:200]!r}"
    try:
        directory = save_dir.resolve()
        path = (directory / filename).resolve()  # Follows symlinks, so one that leaves `directory` is detected.
        is_inside_directory = directory in path.parents and not path.is_dir()
        is_existing_file = path.exists()
    except OSError, ValueError, RuntimeError:
        raise Failure("invalid_arguments", f"{argument} is not a valid filename.") from None
    if not is_inside_directory:
        raise Failure("invalid_arguments", f"{argument} is not a file inside {directory}.")
    if _is_protected_path(path, directory):
        raise Failure("invalid_arguments", f"{argument} is a dotfile or a Pagegate config or state file.")
    if is_existing_file and not overwrite:
        raise _create_file_exists_failure(path)
    return path


def _is_protected_path(path: Path, directory: Path) -> bool:
    """Overwriting the config, the extension or a shell profile would give a page's author the user's privileges."""
    if any(part.startswith(".") for part in path.relative_to(directory).parts):
        return True
    protected_paths = [paths.get_config_file().parent, paths.get_state_dir(), paths.get_config_file()]
    # Ancestors of `directory` are not checked, because the user may set save_dir inside a protected directory.
    candidates = [item for item in (path, *path.parents) if item.is_relative_to(directory) and item.exists()]
    # `samefile`, because some file systems ignore case.
    return any(item.samefile(protected) for item in candidates for protected in protected_paths if protected.exists())


def _create_file_exists_failure(path: Path) -> Failure:
    return Failure("file_exists", f"{path} already exists.")
