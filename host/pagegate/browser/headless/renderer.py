"""Renders pages in a headless Chromium, when no extension is attached or it cannot isolate an anonymous read.

All reads share one browser process. Each gets its own browser context, and a proxy session with only the routes
that the policy has allowed.
"""

import asyncio
import logging
from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import asynccontextmanager, suppress
from pathlib import Path

from cachetools.func import ttl_cache
lazy from playwright.async_api import BrowserContext

from pagegate.browser.headless.cdp import CdpSession
from pagegate.browser.headless.frame_tree import EmptyErrorResponse
from pagegate.browser.headless.interceptor import HopTracker, NetworkZoneChange, ResourceQuota
from pagegate.browser.headless.process import CLOSE_TIMEOUT_SECONDS, ChromiumProcess, find_chromium
from pagegate.browser.headless.profile import LaunchOptions, remove_stale_profiles
from pagegate.browser.headless.tab import Tab
from pagegate.browser.routes import RouteTable
from pagegate.config.settings import Limits
from pagegate.consent.authorizer import Authorizer
from pagegate.consent.provider import PolicyProvider
from pagegate.core.errors import Failure
from pagegate.core.urls import Url
from pagegate.fetch.response import Response
from pagegate.policy.rules import Route

log = logging.getLogger(__name__)

MAX_OPEN_PAGES = 5  # The number of URLs in one call. Each page is a process.
IDLE_TIMEOUT_SECONDS = 120
DEADLINE_MARGIN_SECONDS = 1  # So that the loader can still return the HTTP response.

_find_chromium_cached = ttl_cache(maxsize=2, ttl=5)(find_chromium)


class HeadlessRenderer:
    def __init__(self, policy: PolicyProvider, get_preferred_name: Callable[[], str | None] = lambda: None) -> None:
        """`get_preferred_name` returns the name of the attached browser, whose executable is tried first."""
        self._get_preferred_name = get_preferred_name
        self._policy = policy
        self._page_slots = asyncio.Semaphore(MAX_OPEN_PAGES)  # First in, first out.
        self._process: ChromiumProcess | None = None
        self._idle_timer: asyncio.TimerHandle | None = None
        self._cleanup_tasks: set[asyncio.Task[None]] = set()
        remove_stale_profiles()

    @property
    def is_available(self) -> bool:
        return self._find_executable() is not None

    async def read(self, url: Url, authorizer: Authorizer, render: bool) -> Response:
        hops = HopTracker(authorizer)
        render_task = asyncio.create_task(self._render_url(url, hops))
        try:
            await hops.wait_before_deadline(render_task, min(DEADLINE_MARGIN_SECONDS, authorizer.limits.timeout / 10))
            if render_task.done():
                return render_task.result()
        finally:
            render_task.cancel()
        raise Failure("timeout", f"The browser did not render the page at {url.hostname} before the deadline.")

    async def close(self) -> None:
        """A browser that does not close in time exits with the host, because the driver monitors its pipe."""
        self._release_process()
        with suppress(TimeoutError):
            async with asyncio.timeout(CLOSE_TIMEOUT_SECONDS):
                while self._cleanup_tasks:
                    await asyncio.wait(self._cleanup_tasks)

    def _find_executable(self) -> Path | None:
        return _find_chromium_cached(self._policy.config.get_last_valid().chromium_path, self._get_preferred_name())

    async def _render_url(self, url: Url, hops: HopTracker) -> Response:
        route = await hops.authorize_hop(url)
        while True:
            try:
                return await self._render_in_new_context(route, hops)
            except NetworkZoneChange as zone_change:
                route = zone_change.route
            except EmptyErrorResponse as error:
                return error.response
            except Failure:
                raise
            except Exception as error:  # Playwright has no single exception type for a crashed browser or driver.
                log.warning("The headless browser failed on %s: %r", url.hostname, error)
                raise Failure("browser_unavailable", "The headless browser failed on this page.") from None

    async def _render_in_new_context(self, route: Route, hops: HopTracker) -> Response:
        authorizer = hops.authorizer
        async with self._open_context(authorizer.limits) as (process, context):
            cdp = await _open_page(context)
            quota = ResourceQuota(authorizer.limits.max_content_length)
            proxy_session = process.proxy.open_session(quota.count_bytes)
            routes = RouteTable(authorizer, proxy_session, route.is_private)
            try:
                return await cdp.run(Tab(cdp, routes, quota, hops, route).render_page())
            finally:
                routes.close()
                process.proxy.close_session(proxy_session)

    @asynccontextmanager
    async def _open_context(self, limits: Limits) -> AsyncIterator[tuple[ChromiumProcess, BrowserContext]]:
        await self._page_slots.acquire()
        try:
            process = self._ensure_process()
        except BaseException:
            self._page_slots.release()
            raise
        process.context_count += 1
        # Playwright calls cannot be cancelled, so a context that opens after its read was cancelled must be closed too.
        open_task = asyncio.create_task(process.open_context(_get_custom_user_agent(limits)))
        try:
            yield process, await asyncio.shield(open_task)
        finally:
            self._start_cleanup(self._close_context(process, open_task))

    async def _close_context(self, process: ChromiumProcess, open_task: asyncio.Task[BrowserContext]) -> None:
        try:
            context = await open_task
            await asyncio.wait_for(context.close(), CLOSE_TIMEOUT_SECONDS)
        except Exception:  # Whatever the cause, a browser that cannot open or close a context is replaced.
            process.has_failed = True
        self._page_slots.release()
        process.context_count -= 1
        if process.context_count:
            return
        if process is not self._process:
            await process.close()
        elif process.has_failed:
            self._release_process()
        else:
            self._idle_timer = asyncio.get_running_loop().call_later(IDLE_TIMEOUT_SECONDS, self._release_process)

    def _ensure_process(self) -> ChromiumProcess:
        if (executable := self._find_executable()) is None:
            raise Failure("browser_unavailable", "No Chromium was found on this machine.")
        options = LaunchOptions.from_settings(executable, self._policy.get_settings())
        if self._idle_timer:
            self._idle_timer.cancel()
        if self._process is None or self._process.has_failed or self._process.options != options:
            self._release_process()
            self._process = ChromiumProcess(self._policy, options)
        return self._process

    def _release_process(self) -> None:
        """Close the browser now if it is unused. Otherwise it closes with its last context."""
        process, self._process = self._process, None
        if process and not process.context_count:
            self._start_cleanup(process.close())

    def _start_cleanup(self, coroutine: Coroutine[None, None, None]) -> None:
        task = asyncio.create_task(coroutine)
        self._cleanup_tasks.add(task)
        task.add_done_callback(self._cleanup_tasks.discard)


async def _open_page(context: BrowserContext) -> CdpSession:
    page = await context.new_page()
    session = await context.new_cdp_session(page)
    cdp = CdpSession(session, (await session.send("Target.getTargetInfo"))["targetInfo"]["targetId"])
    error = Failure("browser_unavailable", "The headless browser crashed or exited while it rendered the page.")
    page.on("crash", lambda _: cdp.close(error))
    page.on("close", lambda _: cdp.close(error))
    return cdp


def _get_custom_user_agent(limits: Limits) -> str | None:
    """Sites select their scripts by user agent, so the browser keeps its own unless `user_agent` is configured."""
    return None if limits.user_agent == Limits.model_fields["user_agent"].default else limits.user_agent
