"""Resolve the URL references of a page."""

from collections.abc import Iterable

import ada_url

from pagegate.core.document import Link, References
from pagegate.core.errors import Failure
from pagegate.extraction.dom import format_single_line

_ALLOWED_SCHEMES = ("http:", "https:", "mailto:", "tel:", "ftp:")
MAX_URL_LENGTH = 8192
# A long base URL is repeated in every link, which could expand a small page to gigabytes.
_LONG_URL_THRESHOLD, MAX_TOTAL_LONG_URL_LENGTH = 300, 50_000_000
MAX_LINK_TEXT_LENGTH, MAX_RAW_LINK_TEXT_LENGTH = 200, 1000  # The raw text includes indentation.


class UrlResolver:
    def __init__(self, base_url: str | None) -> None:
        self._base_url = base_url if base_url and len(base_url) <= MAX_URL_LENGTH else None
        self._resolved: dict[str, str] = {}
        self._total_long_url_length = 0

    def resolve(self, reference: str) -> str:
        """Return the absolute URL, or "" if it is invalid, too long or has an unsupported scheme.

        Without a base URL, a relative `reference` is returned as it is.
        """
        if (url := self._resolved.get(reference)) is None:
            url = self._resolved[reference] = self._join_url(reference) if len(reference) <= MAX_URL_LENGTH else ""
        if len(url) > _LONG_URL_THRESHOLD:
            self._total_long_url_length += len(url)
            if self._total_long_url_length > MAX_TOTAL_LONG_URL_LENGTH:
                raise Failure(
                    "too_large", f"The page's link URLs total more than {MAX_TOTAL_LONG_URL_LENGTH:,} characters."
                )
        return url

    def _join_url(self, reference: str) -> str:
        try:
            url = ada_url.join_url(self._base_url or reference, reference)
        except ValueError:
            reference = format_single_line(reference)
            return "" if self._base_url or ":" in reference.partition("/")[0] else reference
        return url if url.startswith(_ALLOWED_SCHEMES) else ""

    def collect_references(self, links: Iterable[tuple[str, str]]) -> References:
        """Deduplicate (text, reference) pairs by reference, keeping the first non-empty text."""
        texts: dict[str, str] = {}
        for text, reference in links:
            if not texts.get(reference):
                texts[reference] = text.strip()[:MAX_RAW_LINK_TEXT_LENGTH]
        return References(self._base_url, tuple(texts.items()))


def resolve_web_links(references: References) -> list[Link]:
    """Return each distinct HTTP or HTTPS URL, with its first non-empty link text."""
    resolver = UrlResolver(references.base)
    texts: dict[str, str] = {}
    for reference, text in references.links:
        url = resolver.resolve(reference)
        if url.startswith(("http://", "https://")) and not texts.get(url):
            texts[url] = format_single_line(text)[:MAX_LINK_TEXT_LENGTH]
    return [Link(text, url) for url, text in texts.items()]
