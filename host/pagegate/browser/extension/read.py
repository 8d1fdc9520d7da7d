"""The host's side of one read in the user's browser: it authorizes the requests that the extension reports."""

import asyncio
import base64
from collections.abc import Awaitable
from dataclasses import replace
from typing import Any

from pagegate.browser.extension.client_certificates import check_no_certificate_request
from pagegate.browser.frames import build_rendered_response, check_body
from pagegate.browser.proxy import RenderProxy
from pagegate.browser.routes import RouteTable
from pagegate.consent.authorizer import Authorizer
from pagegate.consent.context import Identity
from pagegate.core.errors import Failure
from pagegate.core.urls import Url, parse_redirect, parse_url
from pagegate.fetch.response import Response
from pagegate.policy.addresses import is_local_machine, parse_address

RESERVED_SECONDS = 1.5  # To serialize and convert a page that never becomes idle.


class ExtensionRead:
    def __init__(self, url: Url, authorizer: Authorizer, proxy: RenderProxy) -> None:
        self._url = url
        self._authorizer = authorizer
        self._proxy = proxy
        self._routes: RouteTable | None = None  # For an anonymous read, once it has a tab.
        self._hops: list[Url] = []
        self._incoming_calls: set[asyncio.Task[Any]] = set()

    async def wait_for_response(self, call: Awaitable[Any]) -> Response:
        try:
            result = await call
        finally:
            for task in self._incoming_calls:
                task.cancel()
            self._close_proxy_session()
        try:
            return self._build_response(result)
        except KeyError, IndexError, TypeError, ValueError, AttributeError:
            raise Failure("browser_unavailable", "The extension's result is malformed.") from None

    async def handle_call(self, method: str, params: dict[str, Any]) -> Any:
        task = asyncio.current_task()
        assert task
        self._incoming_calls.add(task)
        task.add_done_callback(self._incoming_calls.discard)
        if method == "open_proxy":
            return self._open_proxy_session(str(params["password"]))
        if method == "close_proxy":
            if self._routes and params["password"] == self._routes.session.password:
                self._close_proxy_session()
            return None
        url = parse_redirect(params["url"], self._hops[-1] if self._hops else self._url)
        match method:
            case "authorize_hop":
                return await self._authorize_hop(url, params.get("grant"), bool(params.get("is_post")))
            case "check_url":
                self._authorizer.check_url(url, params.get("address"))
                return None
            case "authorize_subresource":
                return await self._authorize_subresource(url, params.get("address"))
            case "is_frame_readable" if self._routes:
                return self._authorizer.is_allowed_without_approval(url) and await self._routes.authorize_frame(url)
        raise Failure("invalid_arguments", f"There is no method {method!r}.")

    async def _authorize_hop(self, url: Url, grant: str | None, is_post: bool) -> dict[str, Any] | None:
        """None means that the user was asked for a grant, so the extension must check its own again."""
        authorizer = self._authorizer
        authorizer.check_redirect_limit()
        if not authorizer.context.signed_in:
            await authorizer.approve_url(url)
        elif not await self._check_grant(url, grant):
            return None
        if is_post:  # A POST has side effects, so it may reach only what its page can.
            await authorizer.authorize_subresource(url)
        route = await authorizer.resolve_hop(url)
        changes_zone = self._routes is not None and not self._routes.add_hop(route, is_post)
        if changes_zone:
            self._close_proxy_session()
        if authorizer.context.signed_in:
            authorizer.record(url, "allow", f"the extension's grant: {grant}")
        else:
            await check_no_certificate_request(route)
        self._hops.append(url)
        remaining = authorizer.deadline.get_remaining()
        return {
            "timeout_ms": round(1000 * max(remaining - RESERVED_SECONDS, remaining / 2)),
            "denied_hosts": self._list_denied_hostnames() if authorizer.context.signed_in else [],
            "changes_zone": changes_zone,
        }

    def _open_proxy_session(self, password: str) -> None:
        """Start with the route of the latest hop, which the user may have denied while it waited for a tab."""
        route = self._authorizer.routes[-1]
        self._authorizer.check_route(route)
        self._close_proxy_session()
        self._routes = RouteTable(self._authorizer, self._proxy.open_session(password=password), route.is_private)
        self._routes.add_hop(route, is_post=False)

    def _close_proxy_session(self) -> None:
        if self._routes:
            self._routes.close()
            self._proxy.close_session(self._routes.session)

    def _list_denied_hostnames(self) -> list[str]:
        return [host for host in self._authorizer.get_rules().denied_hosts if not parse_address(host)]

    async def _check_grant(self, url: Url, grant: str | None) -> bool:
        self._authorizer.check_url(url)
        if grant == "signed_in_denied":
            self._authorizer.record(url, "deny", "the extension's grant: signed_in_denied", "user_denied")
            raise Failure("user_denied", f"The user never allows signed-in reads of {url.origin}.")
        required: Identity = "signed_in" if _is_same_site(url, self._url) else "pass_through"
        if grant in ("signed_in", required):
            return True
        await self._authorizer.request_approval(url, required)
        return False

    async def _authorize_subresource(self, url: Url, address: str | None) -> bool:
        if self._routes:
            return await self._routes.authorize_subresource(url)
        if address:
            return self._authorizer.is_subresource_address_allowed(url, address)
        return await self._authorizer.find_subresource_route(url) is not None

    def _build_response(self, result: dict[str, Any]) -> Response:
        url = parse_url(result["url"])
        if url.origin not in {hop.origin for hop in self._hops}:
            raise Failure("browser_unavailable", "The browser returned a page that was never authorized.")
        # Firefox never uses a proxy for loopback. Such a host needs no DNS, so the request filter's check is exact.
        is_proxied = self._routes is not None and self._routes.session.has_forwarded
        if not (is_proxied or self._authorizer.context.signed_in or is_local_machine(url.hostname)):
            raise Failure("browser_unavailable", "The browser did not load the page through Pagegate's proxy.")
        head = Response(url, int(result["status"]), dict(result["headers"]), b"", "extension")
        if "frame" in result:
            notes = tuple(self._routes.notes) if self._routes else ()
            return build_rendered_response(head, result["frame"], result["is_idle"], self._authorizer, notes)
        body = base64.b64decode(result["body"])
        check_body(head, body, self._authorizer)
        return replace(head, body=body)


def _is_same_site(hop: Url, first: Url) -> bool:
    """Whether `hop` is the requested site, perhaps moved to https or to `www`, and not an intermediate one."""
    has_same_hostname = hop.hostname.removeprefix("www.") == first.hostname.removeprefix("www.")
    return has_same_hostname and (hop.port == first.port or {hop.port, first.port} == {80, 443})
