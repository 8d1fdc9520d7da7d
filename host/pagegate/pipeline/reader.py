"""The entry point of the pipeline: the policy, then the cache, then a load that identical reads share."""

from collections.abc import Callable, Coroutine, Hashable
from dataclasses import replace
from typing import Any

from pagegate.config.settings import RenderingMode, get_list_name
from pagegate.consent.authorizer import Authorizer
from pagegate.core.errors import Failure
from pagegate.core.urls import Url
from pagegate.pipeline.cache import PageCache
from pagegate.pipeline.loader import Loader, check_scheme
from pagegate.pipeline.models import LoadedPage, Request
from pagegate.pipeline.single_flight import SingleFlight

CACHE_TTL_SECONDS = 15 * 60
MAX_CACHE_BYTES = 64_000_000
MIN_RETRY_SECONDS = 1
_CODES_LOGGED_BY_AUTHORIZER = frozenset({"host_denied", "user_denied", "private_address", "approval_pending"})


class Reader:
    def __init__(self, loader: Loader) -> None:
        self.loader = loader
        self._cache = PageCache[Hashable](MAX_CACHE_BYTES, CACHE_TTL_SECONDS)
        self._single_flight = SingleFlight[LoadedPage]()

    async def read(self, request: Request, authorizer: Authorizer, use_cache: bool = True) -> tuple[LoadedPage, bool]:
        """Return the page, and whether it came from the cache."""
        check_scheme(request, authorizer, request.url)
        mode = self.loader.get_rendering_mode()
        if request.signed_in:
            authorizer.check_url(request.url)
            return await self._load_page(request, authorizer, mode), False
        await authorizer.approve_url(request.url)
        cache_key = _build_cache_key(request, authorizer, mode)
        page = self._cache.get(cache_key) if use_cache else None
        if page and page.is_reusable_for(request.url) and await _authorize_reuse(page, authorizer):
            return page, True

        async def load_and_cache() -> LoadedPage:
            page = await self._load_page(request, authorizer, mode)
            self._cache.put(cache_key, page if page.is_cacheable else None)
            return page

        # `use_cache` is in the key, so that a read that bypasses the cache does not join an ordinary, older load.
        load_key = (cache_key, request.url.fragment, use_cache, authorizer.context.public_only)
        return await self._share_load(load_key, load_and_cache, authorizer), False

    async def _share_load(
        self, key: Hashable, load: Callable[[], Coroutine[Any, Any, LoadedPage]], authorizer: Authorizer
    ) -> LoadedPage:
        """Join a running load of the same page. If its result is unusable for this read, load the page again."""
        with self._single_flight.join(key, load) as (result, is_leader):
            try:
                page = await result
            except Failure as failure:
                # The load runs under the leader's deadline. A read that started later may have time left.
                if is_leader or failure.code != "timeout" or authorizer.deadline.get_remaining() < MIN_RETRY_SECONDS:
                    raise
                page = None
        if page and (is_leader or await _authorize_reuse(page, authorizer)):
            return page
        return await load()

    async def _load_page(self, request: Request, authorizer: Authorizer, mode: RenderingMode) -> LoadedPage:
        try:
            async with authorizer.deadline.enforce(f"The page at {request.url.hostname}"):
                return await self.loader.load(request, authorizer, mode)
        except Failure as failure:
            if failure.code not in _CODES_LOGGED_BY_AUTHORIZER:
                authorizer.record(request.url, "failed", failure.message, failure.code)
            raise


def recheck_page(page: LoadedPage, authorizer: Authorizer) -> None:
    """Raise if a hop of a snapshot is now denied, or if a frame's text may no longer be returned. Never asks."""
    _check_hops(page, authorizer)
    if origin := _find_disallowed_frame(page, authorizer):
        page.is_invalidated = True  # So that the next call loads the page again.
        authorizer.record(origin, "deny", "frame of a snapshot", "host_denied")
        message = f"The snapshot contains a frame from {origin.hostname}, which is no longer allowed."
        raise Failure("host_denied", message, "Call again to reload the page without that frame. Offsets may change.")


def _build_cache_key(request: Request, authorizer: Authorizer, mode: RenderingMode) -> Hashable:
    # `denied_hosts` is in the key because a rendered page may contain data from subresources, which are not recorded.
    return (
        replace(request, url=replace(request.url, fragment="")),
        mode,
        get_list_name(authorizer.context.tool),
        authorizer.limits,
        authorizer.get_rules().denied_hosts,
    )


async def _authorize_reuse(page: LoadedPage, authorizer: Authorizer) -> bool:
    """Authorize the hops of a page that another read loaded, or raise. Return whether its frames are allowed too."""
    _check_hops(page, authorizer)
    for route in page.routes:
        if route.url.href != page.request.url.href:  # `Reader.read` has approved the first URL.
            await authorizer.approve_url(route.url)
    return _find_disallowed_frame(page, authorizer) is None


def _check_hops(page: LoadedPage, authorizer: Authorizer) -> None:
    for route in page.routes:
        authorizer.check_route(route)


def _find_disallowed_frame(page: LoadedPage, authorizer: Authorizer) -> Url | None:
    for frame in page.frame_origins:
        if any(route.url.origin == frame.origin for route in page.routes):
            continue
        # The extension stores signed-in grants, so the host can check only for a denial.
        if authorizer.is_denied(frame) if page.request.signed_in else not authorizer.is_allowed_without_approval(frame):
            return frame
    return None
