"""In-memory stores of loaded pages, bounded by age and size."""

import asyncio
from collections.abc import Callable, Hashable
from typing import NamedTuple

from cachetools import TTLCache

from pagegate.core.document import OutputFormat
from pagegate.core.urls import Url
from pagegate.pipeline.models import LoadedPage

EXPIRY_INTERVAL_SECONDS = 60
SNAPSHOT_TTL_SECONDS = 3600
MAX_SNAPSHOT_BYTES = 256_000_000  # For all owners together. A page counts once for each of its keys.


class PageCache[Key: Hashable]:
    def __init__(self, max_bytes: int, ttl_seconds: float) -> None:
        self._pages: TTLCache[Key, LoadedPage] = TTLCache(max_bytes, ttl_seconds, getsizeof=LoadedPage.estimate_size)
        self._is_expiry_scheduled = False

    def get(self, key: Key) -> LoadedPage | None:
        return self._pages.get(key)

    def put(self, key: Key, page: LoadedPage | None) -> None:
        """Replace the entry at `key`. The old entry is removed even if `page` is None or too large."""
        self._pages.pop(key, None)
        if page and page.estimate_size() <= self._pages.maxsize:
            self._pages[key] = page
            if not self._is_expiry_scheduled:
                self._remove_expired()

    def remove_matching(self, predicate: Callable[[Key], bool]) -> None:
        for key in list(filter(predicate, self._pages)):
            self._pages.pop(key, None)

    def _remove_expired(self) -> None:
        """TTLCache removes expired entries only when it is modified, but an idle host must also free them."""
        self._pages.expire()
        self._is_expiry_scheduled = bool(self._pages)
        if self._is_expiry_scheduled:
            asyncio.get_running_loop().call_later(EXPIRY_INTERVAL_SECONDS, self._remove_expired)


class _SnapshotKey(NamedTuple):
    owner: Hashable
    url: str
    signed_in: bool
    output_format: (
        OutputFormat | None
    )  # None for the latest snapshot. When one in another form replaces it, it moves to its form.


class SnapshotStore:
    """The pages that each owner, such as a connection, last received. They keep the offsets of `fetch_urls` stable."""

    def __init__(self) -> None:
        self._cache = PageCache[_SnapshotKey](MAX_SNAPSHOT_BYTES, SNAPSHOT_TTL_SECONDS)

    def add(self, owner: Hashable, url: Url, page: LoadedPage) -> None:
        for url_text in {str(url), url.href, page.final_url.href}:
            latest_key = _SnapshotKey(owner, url_text, page.request.signed_in, None)
            previous = self._cache.get(latest_key)
            if previous and previous.request.output_format != page.request.output_format:
                self._cache.put(latest_key._replace(output_format=previous.request.output_format), previous)
            self._cache.put(latest_key, page)

    def find(self, owner: Hashable, url: Url, signed_in: bool, output_format: OutputFormat | None) -> LoadedPage | None:
        """If `form` is None, return the latest snapshot in any form."""
        for url_text in (str(url), url.href):
            for key_form in (None, output_format):
                page = self._cache.get(_SnapshotKey(owner, url_text, signed_in, key_form))
                if page and output_format in (None, page.request.output_format) and page.is_reusable_for(url):
                    return page
        return None

    def remove_owner(self, owner: Hashable) -> None:
        self._cache.remove_matching(lambda key: key.owner is owner)
