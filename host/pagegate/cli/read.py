"""`pagegate get`, `search` and `convert`."""

import os
import sys
from argparse import Namespace
from functools import cache
from pathlib import Path
from typing import Any, Literal
lazy import mimetypes

from pagegate.cli.terminal import (
    format_json,
    print_error,
    print_output,
    print_progress,
    report_failure,
    sanitize_line,
    write_output,
)
from pagegate.core.errors import Failure
lazy from pagegate import extraction
lazy from pagegate.cli.consent import start_approval_thread
lazy from pagegate.client.sync_client import Client
lazy from pagegate.core.results import APPROVAL_PROGRESS_PREFIX
lazy from pagegate.core.urls import normalize_user_url, parse_url

UNLIMITED_CHARS = 10**9  # The host clamps max_chars to the configured limit.
MAX_INPUT_BYTES = 20_000_000  # The default limit for a fetched page.


def run_get(options: Namespace) -> int:
    if options.prompt and options.offset:
        raise Failure("invalid_arguments", "--prompt searches the whole page, so it cannot be combined with --offset.")
    client = _create_client(options, options.role)
    arguments = {"prompt": options.prompt, "max_chars": options.max_chars, "use_cache": not options.no_cache}
    result = client.call("web_retrieve", urls=options.urls, **arguments, **_get_page_arguments(options))
    pages = [page if "error" in page else _fetch_requested_range(client, page, options) for page in result["pages"]]
    result["pages"] = pages
    if options.json:
        write_output(format_json(result), options.output)
    elif any("content" in page for page in pages):
        write_output(_format_markdown(result), options.output)
    exit_statuses = [_report_page(page, options) for page in pages]
    return next(filter(None, exit_statuses), 0)


def run_search(options: Namespace) -> None:
    search = _create_client(options).web_search(" ".join(options.query), options.max_results)
    if options.json:
        print_output(format_json(search))
        return
    results = [f"{result['title']}\n{result['url']}\n{result['snippet']}".strip() for result in search["results"]]
    if text := "\n\n".join(filter(None, [search["abstract"], *results])):
        print_output(text)
    for note in search["notes"]:
        print_error(note)


def run_convert(options: Namespace) -> None:
    """Convert in this process, with no host and no network."""
    body = _read_input(options.file)
    content_type = mimetypes.guess_file_type(options.file)[0] or ""
    url = options.url and parse_url(normalize_user_url(options.url)).href
    if options.explain:
        write_output(extraction.explain(body, content_type, url), options.output)
        return
    document = extraction.convert(body, content_type, url, "full" if options.full_page else "main")
    notes = document.get_notes("--full-page")
    if options.json:
        result = {"title": document.title, "markdown": document.markdown, "notes": notes}
        write_output(format_json(result), options.output)
        return
    write_output(_prepend_headline(document.headline, document.markdown), options.output)
    for note in notes:
        print_error(note)


def _read_input(filename: str) -> bytes:
    is_stdin = filename == "-"
    if is_stdin and sys.stdin.isatty():
        raise Failure("invalid_arguments", "Pass a FILE argument, or pipe a file to standard input.")
    if filename.startswith(("http://", "https://")):
        raise Failure("invalid_arguments", "convert reads saved files. For a URL, use `pagegate get`.")
    with sys.stdin.buffer if is_stdin else Path(filename).open("rb") as file:
        body = file.read(MAX_INPUT_BYTES + 1)
    if len(body) > MAX_INPUT_BYTES:
        raise Failure("too_large", f"The input exceeds the limit of {MAX_INPUT_BYTES:,} bytes.")
    return body


def _create_client(options: Namespace, role: Literal["main", "subagent"] = "main") -> Client:
    if not options.ask:
        return Client("Command line", role, _print_call_progress)
    agent_name = f"Command line (process {os.getpid()})"  # Unique, so that --ask shows only this call's requests.
    start_approval_thread(agent_name)
    return Client(agent_name, role)


def _print_call_progress(message: str) -> None:
    if message.startswith(APPROVAL_PROGRESS_PREFIX):
        message += ": respond in your browser, or with `pagegate approve`."
    print_progress(message)


def _get_page_arguments(options: Namespace) -> dict[str, Any]:
    return {"render_js": options.render_js, "signed_in": options.signed_in, "full_page": options.full_page}


def _fetch_requested_range(client: Client, page: Any, options: Namespace) -> Any:
    """Given the first window of `page`, return the range that `options` select: by default, all windows joined."""

    def fetch_window(offset: int, max_chars: int | None) -> Any:
        arguments = {"offset": offset, "find": options.find, "max_chars": max_chars, **_get_page_arguments(options)}
        return client.call("fetch_urls", urls=[page["url"]], **arguments)["pages"][0]

    is_whole_page = not (options.json or options.prompt or options.max_chars)
    if options.find or (options.offset is not None and not options.prompt) or (is_whole_page and page["offset"]):
        first_window = fetch_window(options.offset or 0, options.max_chars)
        if "error" in first_window:
            return first_window
        page = first_window | {"cached": page["cached"]}
    contents = [page["content"]]
    while is_whole_page and page["truncated"] and _check_pagination_enabled(client):
        window = fetch_window(page["next_offset"], UNLIMITED_CHARS)
        if "error" in window:
            return window
        if window["total_chars"] != page["total_chars"]:
            raise Failure("busy", "The page's total_chars changed between two windows.")
        contents.append(window["content"])
        page.update(truncated=window["truncated"], next_offset=window["next_offset"])
    return page | {"content": ("\n\n" if options.find else "").join(contents)}


@cache
def _check_pagination_enabled(client: Client) -> bool:
    """Return whether the host offers fetch_urls, and warn once if it does not."""
    is_enabled = any(tool["name"] == "fetch_urls" for tool in client.tools())
    if not is_enabled:
        print_error("Reading the rest of a truncated page needs fetch_urls in the config's `tools`.")
    return is_enabled


def _format_markdown(result: Any) -> str:
    pages, sections = result["pages"], []
    for page in pages:
        if "content" in page:
            markdown = _prepend_headline("" if page["offset"] else page.get("headline", ""), page["content"])
            sections.append(f"## {page['url']}\n\n{markdown}" if len(pages) > 1 else markdown)
    if len(sections) > 1:
        sections = [section.rstrip() for section in sections]
    return "\n\n".join([result["answer"], "---", *sections] if "answer" in result else sections)


def _prepend_headline(headline: str, markdown: str) -> str:
    return f"{headline}\n\n{markdown}" if headline else markdown


def _report_page(page: Any, options: Namespace) -> int:
    """Print the page's error or notes to standard error, and return its exit status."""
    url_prefix = f"{sanitize_line(page['url'])}: "
    if "error" in page:
        return report_failure(page["code"], url_prefix + page["error"])
    if options.json:
        return 0
    notes = list(page["notes"])
    if page["truncated"] and not options.prompt:
        offset = page["next_offset"]
        notes.append(f"Truncated at {offset} of {page['total_chars']} characters. Continue with --offset {offset}.")
    for note in notes:
        print_error(url_prefix + note if len(options.urls) > 1 else note)
    return 0
