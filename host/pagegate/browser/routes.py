"""Authorizes the origins that an anonymous page loads from, and adds their routes to its proxy session."""

import asyncio

from pagegate.browser.proxy import ProxySession
from pagegate.consent.authorizer import Authorizer
from pagegate.core.errors import Failure
from pagegate.core.urls import Url
from pagegate.policy.rules import Route

MAX_ORIGINS = 256
MAX_CONCURRENT_LOOKUPS = 8  # A stalled DNS lookup holds a thread, and all reads share those.
PUBLIC_FRAME_NOTE = "A frame from a public site was omitted, because the page that contains it is private."


class RouteTable:
    """Serves one network zone, public or private: the proxy cannot tell one document's connections from another's."""

    def __init__(self, authorizer: Authorizer, session: ProxySession, is_private: bool) -> None:
        self.session = session
        self.notes: set[str] = set()
        self._authorizer = authorizer
        self._is_private = is_private
        self._is_closed = False
        self._routes: dict[str, asyncio.Future[Route | None]] = {}
        self._lookup_slots = asyncio.Semaphore(MAX_CONCURRENT_LOOKUPS)

    def add_hop(self, route: Route, is_post: bool) -> bool:
        """Return False if `route` is in the other zone, and so needs a new browser context and table."""
        if route.is_private != self._is_private:
            if is_post:  # A POST has side effects, and a new context could not send it anyway.
                message = f"The page submitted a form to {route.url.endpoint}, between public and private."
                raise Failure("private_address", message)
            return False
        route = self._authorizer.restrict_to_zone(route)
        self._routes[route.url.origin] = future = asyncio.get_running_loop().create_future()
        future.set_result(route)
        self.session.set_route(route.url, route)
        return True

    async def authorize_subresource(self, url: Url) -> bool:
        return await self._find_route(url) is not None

    async def authorize_frame(self, url: Url) -> bool:
        route = await self._find_route(url)
        if route and self._is_private and not route.is_private:  # The frame would reach what the page can.
            if self._authorizer.is_allowed_without_approval(url):
                self.notes.add(PUBLIC_FRAME_NOTE)
            return False
        return route is not None

    def close(self) -> None:
        """Refuse everything from now on: the authorizer may already apply the rules of the other zone."""
        self._is_closed = True
        for future in self._routes.values():
            future.cancel()

    async def _find_route(self, url: Url) -> Route | None:
        if self._is_closed:
            return None
        if url.origin not in self._routes:
            if len(self._routes) >= MAX_ORIGINS:
                return None
            self._routes[url.origin] = asyncio.create_task(self._resolve_route(url))
        return await asyncio.shield(self._routes[url.origin])

    async def _resolve_route(self, url: Url) -> Route | None:
        async with self._lookup_slots:
            route = await self._authorizer.find_subresource_route(url)
        self.session.set_route(url, route)
        return route
