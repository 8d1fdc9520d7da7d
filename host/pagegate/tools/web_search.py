"""`web_search`: query DuckDuckGo's Instant Answer API or a SearXNG server."""

import json
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import Any
from urllib.parse import parse_qsl, urlencode

from pydantic import Field
from w3lib.html import remove_tags, replace_entities

from pagegate.core.errors import Failure
from pagegate.core.redaction import redact
from pagegate.core.results import SearchResponse, SearchResult
from pagegate.core.urls import Url, parse_url
from pagegate.fetch.http import HttpSession
from pagegate.fetch.response import Response
from pagegate.tools.arguments import Arguments, PositiveInt
from pagegate.tools.context import CallContext, ToolResult
from pagegate.tools.formatting import format_single_line, wrap_untrusted

DESCRIPTION = "Search the web. Returns an abstract, and results with title, url and snippet."
MAX_RESULTS = 50
MAX_RESPONSE_BYTES = 2_000_000  # Small, because the host parses the response on its event loop.
MAX_LIST_ITEMS = 200  # For each list in a response. A page of results has a few dozen.
MAX_ABSTRACT_LENGTH = 2000
MAX_SNIPPET_LENGTH = 500
MAX_URL_LENGTH = 2000

NO_INSTANT_ANSWER_NOTE = (
    "DuckDuckGo has no instant answer for this query: it covers named topics, not web results. Try a short topic "
    "name, or read a likely URL. For web results, the user can set search.searxng_url in Pagegate's config."
)
UNRESPONSIVE_ENGINES_NOTE = "Some SearXNG engines did not respond, so results may be missing. Try again later."
NO_RESULTS_NOTE = "SearXNG returned no results. Try fewer or other keywords."
REDACTED_QUERY_NOTE = "Secrets were redacted from query."
# The likely cause of each HTTP status, and its suggestion.
SEARXNG_ERRORS = frozendict(
    {
        403: ("JSON output is disabled", "Tell the user to add json to search.formats in SearXNG's settings.yml."),
        429: ("its limiter is enabled", "Tell the user to disable server.limiter, or to add this machine to pass_ip."),
    }
)


class SearchArguments(Arguments):
    query: str = Field(max_length=600)
    max_results: PositiveInt = 8


async def web_search(call: CallContext, arguments: SearchArguments) -> ToolResult:
    query, searxng_url = redact(arguments.query.strip()), call.settings.search.searxng_url
    if searxng_url:
        base_url, _, query_string = searxng_url.partition("?")
        url = _build_search_url(f"{base_url.rstrip('/').removesuffix('/search')}/search?{query_string}", q=query)
    else:
        url = _build_search_url(call.settings.search.duckduckgo_url, q=query, no_html="1", no_redirect="1")
    payload = _parse_response(await _fetch_response(call, url), is_searxng=bool(searxng_url))
    abstract, results = _parse_searxng(payload) if searxng_url else _parse_duckduckgo(payload)
    results = results[: min(arguments.max_results, MAX_RESULTS)]

    notes = [REDACTED_QUERY_NOTE] if query != arguments.query.strip() else []
    if payload.get("unresponsive_engines") and not payload.get("results"):
        notes.append(UNRESPONSIVE_ENGINES_NOTE)
    elif not abstract and not results:
        notes.append(NO_RESULTS_NOTE if searxng_url else NO_INSTANT_ANSWER_NOTE)
    data: SearchResponse = {"abstract": abstract, "results": results, "notes": notes}
    entries = [f"{rank}. {item['title']}\n{item['url']}\n{item['snippet']}" for rank, item in enumerate(results, 1)]
    lines = [*notes, wrap_untrusted(abstract, *entries)] if abstract or entries else notes
    return ToolResult(data, "\n".join(lines))


def _build_search_url(configured_url: str, **parameters: str) -> Url:
    """`parameters` override those in `configured_url`, which may contain a placeholder such as `q=<query>`."""
    base_url, _, query_string = configured_url.partition("?")
    parameters["format"] = "json"
    preserved = [pair for pair in parse_qsl(query_string, keep_blank_values=True) if pair[0] not in parameters]
    return parse_url(f"{base_url}?{urlencode([*preserved, *parameters.items()])}")


async def _fetch_response(call: CallContext, url: Url) -> Response:
    max_content_length = min(call.limits.max_content_length, MAX_RESPONSE_BYTES)
    limits = call.limits.model_copy(update={"max_content_length": max_content_length})
    authorizer = call.services.consent.create_authorizer(replace(call.create_read_context(), limits=limits))
    async with authorizer.deadline.enforce(f"The response from {url.hostname}"):
        return await HttpSession(call.services.http, authorizer, {"Accept": "application/json"}).get(url)


# Response parsing. Any field may be missing or have an unexpected type.


def _parse_response(response: Response, is_searxng: bool) -> dict[str, Any]:
    hostname, status = response.url.hostname, response.status
    if is_searxng and status in SEARXNG_ERRORS:
        cause, suggestion = SEARXNG_ERRORS[status]
        raise Failure("http_status", f"{hostname} returned HTTP {status}, as SearXNG does when {cause}.", suggestion)
    try:
        payload = json.loads(response.body) if 200 <= status < 300 else None
    except ValueError, RecursionError:
        payload = None
    if isinstance(payload, dict):
        return payload
    if status == 200:
        raise Failure("unsupported_type", f"{hostname} did not return search results as JSON.", "Try again later.")
    raise Failure("http_status", f"{hostname} returned HTTP {status} and no results.", "Try again later.")


def _parse_duckduckgo(payload: dict[str, Any]) -> tuple[str, list[SearchResult]]:
    summary = _get_text(payload, "AbstractText") or _get_text(payload, "Definition")
    source_url = _get_text(payload, "AbstractURL") or _get_text(payload, "DefinitionURL")
    # A query with a !bang returns only its target URL, in `Redirect`.
    rows = [(_get_text(payload, "Heading"), source_url, summary), ("", _get_text(payload, "Redirect"), "")]
    groups = (*_iter_objects(payload, "Results"), *_iter_objects(payload, "RelatedTopics"))
    topics = (topic for group in groups for topic in (group, *_iter_objects(group, "Topics")))
    for topic in islice(topics, MAX_LIST_ITEMS):
        # `Result` is "<a>title</a> text". No other field delimits the title.
        anchor, end_tag, _ = _get_text(topic, "Result").partition("</a>")
        title = replace_entities(remove_tags(anchor)) if end_tag else _get_text(topic, "Text").partition(" - ")[0]
        rows.append((title, _get_text(topic, "FirstURL"), _get_text(topic, "Text")))
    answer = remove_tags(_get_text(payload, "Answer"), which_ones=("a", "b", "i", "span", "div", "pre"))
    return _build_abstract(replace_entities(answer), summary), _build_results(rows)


def _parse_searxng(payload: dict[str, Any]) -> tuple[str, list[SearchResult]]:
    infoboxes = list(_iter_objects(payload, "infoboxes"))
    summaries = [_get_text(item, "answer") for item in _iter_objects(payload, "answers")]
    summaries += [_get_text(item, "content") for item in infoboxes]
    rows = [
        (_get_text(item, "title"), _get_text(item, "url"), _get_text(item, "content"))
        for item in _iter_objects(payload, "results")
    ]
    # The Wikipedia engine returns its page only as an infobox.
    rows += [(_get_text(item, "infobox"), _get_text(item, "id"), _get_text(item, "content")) for item in infoboxes]
    return _build_abstract(*summaries), _build_results(rows)


def _iter_objects(parent: dict[str, Any], key: str) -> Iterator[dict[str, Any]]:
    items = parent.get(key)
    if isinstance(items, list):
        yield from (item for item in items[:MAX_LIST_ITEMS] if isinstance(item, dict))


def _get_text(parent: dict[str, Any], key: str) -> str:
    value = parent.get(key)
    # One extra character, so that `_build_results` rejects an overlong URL instead of returning its prefix.
    return str(value)[: max(MAX_ABSTRACT_LENGTH, MAX_URL_LENGTH) + 1] if type(value) in (str, int, float) else ""


def _build_abstract(*parts: str) -> str:
    return format_single_line(" ".join(dict.fromkeys(filter(None, parts))), MAX_ABSTRACT_LENGTH)


def _build_results(rows: list[tuple[str, str, str]]) -> list[SearchResult]:
    """Convert (title, url, snippet) rows, dropping those with a duplicate, overlong or non-HTTP URL."""
    results_by_url: dict[str, SearchResult] = {}
    for title, url, snippet in rows:
        if url.startswith(("http://", "https://")) and len(url) <= MAX_URL_LENGTH and url not in results_by_url:
            results_by_url[url] = {
                "title": format_single_line(title),
                "url": format_single_line(url, MAX_URL_LENGTH),
                "snippet": format_single_line(snippet, MAX_SNIPPET_LENGTH),
            }
    return list(results_by_url.values())
