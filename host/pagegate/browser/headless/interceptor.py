"""Pauses each request of a headless page until the policy has authorized it and the proxy has its route."""

import asyncio
from base64 import b64encode
from typing import Any

from pagegate.browser.headless.cdp import CdpObject, CdpSession
from pagegate.browser.proxy import USERNAME
from pagegate.browser.routes import RouteTable
from pagegate.consent.authorizer import Authorizer
from pagegate.core.errors import Failure
from pagegate.core.urls import Url, parse_origin, parse_redirect, parse_url
from pagegate.fetch.http import is_redirect
from pagegate.fetch.response import Response
from pagegate.policy.rules import Route

HTML_TYPES = ("text/html", "application/xhtml+xml")
MAX_REQUESTS = 3000  # A development server sends an application as one or two thousand modules.
MAX_SUBRESOURCE_BYTES = 256 << 20
MIN_WAIT_SECONDS = 0.05

# Transparent, 300 by 150 pixels. With SVG, the browser would create a document for each image.
_BLANK_GIF = b"GIF89a" + bytes.fromhex("2c019600800000 000000ffffff 21f9040100000000 2c000000000100010000 02024401003b")
# Pages wait for their images, and show an error if one fails, so each gets this response.
_BLANK_IMAGE_RESPONSE = frozendict(
    responseCode=200,
    responseHeaders=[
        {"name": "Content-Type", "value": "image/gif"},
        {"name": "Access-Control-Allow-Origin", "value": "*"},
    ],
    body=b64encode(_BLANK_GIF).decode(),
)


class NetworkZoneChange(Exception):
    """An authorized hop between public and private. It needs a new page, or the old one could reach both zones."""

    def __init__(self, route: Route) -> None:
        self.route = route


def create_not_html_error() -> Failure:
    return Failure("browser_unavailable", "The URL did not lead to an HTML page.")


class ResourceQuota:
    """Limits the requests and bytes of one page. All reads share the browser, its driver and the host."""

    def __init__(self, max_html_bytes: int) -> None:
        self.exceeded = asyncio.Event()
        self._remaining_requests = MAX_REQUESTS
        self._remaining_bytes = MAX_SUBRESOURCE_BYTES + max_html_bytes

    def count_request(self) -> None:
        self._remaining_requests -= 1
        if self._remaining_requests < 0:
            self.exceeded.set()

    def count_bytes(self, byte_count: int) -> None:
        self._remaining_bytes -= byte_count
        if self._remaining_bytes < 0:
            self.exceeded.set()


class HopTracker:
    """Authorizes the hops of one read, in all of its pages, and tracks whether an authorization is pending."""

    def __init__(self, authorizer: Authorizer) -> None:
        self.authorizer = authorizer
        self._pending_count = 0

    async def authorize_hop(self, url: Url) -> Route:
        self._pending_count += 1
        try:
            return await self.authorizer.authorize_hop(url)
        finally:
            self._pending_count -= 1

    async def wait_before_deadline(self, future: asyncio.Future[Any], margin_seconds: float) -> None:
        """Wait for `future` until `margin_seconds` before the deadline, or longer while a hop is being authorized."""
        while not future.done():
            timeout = self.authorizer.deadline.get_remaining() - margin_seconds
            if timeout <= 0 and not self._pending_count:
                return
            await asyncio.wait([future], timeout=max(timeout, MIN_WAIT_SECONDS))


class RequestInterceptor:
    def __init__(
        self, cdp: CdpSession, routes: RouteTable, quota: ResourceQuota, hops: HopTracker, first_route: Route
    ) -> None:
        self.hop_responses: dict[str, Response] = {}  # By loader ID, without bodies.
        self.error_loader_ids: set[str] = set()  # Of documents with a status of 400 or more.
        self.notes = routes.notes
        self.last_hop_url = first_route.url
        self._cdp = cdp
        self._routes = routes
        self._quota = quota
        self._hops = hops
        self._authorizer = hops.authorizer
        self._unused_route: Route | None = first_route
        self._authenticated_request_ids: set[str] = set()

    async def start(self) -> None:
        cdp = self._cdp
        cdp.add_handler("Fetch.requestPaused", self._handle_paused_request)
        cdp.add_handler("Fetch.authRequired", self._handle_auth_challenge)
        cdp.add_handler("Network.webSocketCreated", self._handle_websocket)
        # Playwright's own routing does not report redirects.
        patterns = [{"urlPattern": "*"}, {"resourceType": "Document", "requestStage": "Response"}]
        await asyncio.gather(
            cdp.send("Fetch.enable", patterns=patterns, handleAuthRequests=True),
            cdp.send("Network.enable", maxTotalBufferSize=0, maxResourceBufferSize=0, maxPostDataSize=0),
            cdp.send("Network.setBypassServiceWorker", bypass=True),
        )

    def is_frame_readable(self, raw_url: str) -> bool:
        """Return whether the text of a frame at `raw_url` may be returned."""
        try:
            return self._authorizer.is_allowed_without_approval(parse_origin(raw_url))
        except Failure:  # Not an HTTP URL: an error page, or a document that the page generated.
            return False

    async def _handle_paused_request(self, event: CdpObject) -> None:
        request_id = event["requestId"]
        if event["resourceType"] == "Image":
            await self._cdp.try_send("Fetch.fulfillRequest", requestId=request_id, **_BLANK_IMAGE_RESPONSE)
        elif await self._should_continue(event):
            await self._cdp.try_send("Fetch.continueRequest", requestId=request_id)
        else:
            await self._cdp.try_send("Fetch.failRequest", requestId=request_id, errorReason="Aborted")

    async def _should_continue(self, event: CdpObject) -> bool:
        resource_type = event["resourceType"]
        is_hop = resource_type == "Document" and event["frameId"] == self._cdp.main_frame_id
        if event.get("responseStatusCode", 0) >= 400:
            self.error_loader_ids.add(event.get("networkId", ""))
        if "responseErrorReason" in event:
            return True
        if "responseStatusCode" in event:
            return self._accept_hop_response(event) if is_hop else _is_frame_response_allowed(event)
        if is_hop:
            await self._authorize_hop(event["request"])
            return True
        if resource_type in ("Media", "Font"):
            return False
        return await self._authorize_subresource(event["request"]["url"], is_frame=resource_type == "Document")

    async def _authorize_hop(self, request: CdpObject) -> None:
        url = parse_redirect(request["url"] + request.get("urlFragment", ""), self.last_hop_url)
        route, self._unused_route = self._unused_route, None
        if route and route.url.origin == url.origin:
            self._authorizer.check_url(url)  # The rules may have changed while the read was queued.
        else:
            route = await self._hops.authorize_hop(url)
        if not self._routes.add_hop(route, is_post=request["method"] != "GET"):
            raise NetworkZoneChange(route)
        self.last_hop_url = route.url

    def _accept_hop_response(self, event: CdpObject) -> bool:
        """Record the response to a hop, and return whether the browser may process it."""
        status, headers = event["responseStatusCode"], _parse_response_headers(event)
        if is_redirect(status, headers):
            parse_redirect(headers["location"], self.last_hop_url)  # A request with another scheme is never paused.
            return True
        if status in (204, 205) or headers.get("content-disposition", "").lower().startswith("attachment"):
            return False  # The current document stays, as in any browser.
        if not headers.get("content-type", "text/html").lower().startswith(HTML_TYPES):
            raise create_not_html_error()
        self.hop_responses[event["networkId"]] = Response(self.last_hop_url, status, headers, b"", "headless")
        return True

    async def _handle_websocket(self, event: CdpObject) -> None:
        await self._authorize_subresource("http" + event["url"].removeprefix("ws"), is_frame=False)

    async def _authorize_subresource(self, raw_url: str, is_frame: bool) -> bool:
        self._quota.count_request()
        if self._quota.exceeded.is_set():
            return False
        try:
            url = parse_origin(raw_url)
        except Failure:
            return False
        return await (self._routes.authorize_frame(url) if is_frame else self._routes.authorize_subresource(url))

    async def _handle_auth_challenge(self, event: CdpObject) -> None:
        """Send the password only to the proxy, and only once for a request, since a site can also return 407."""
        request_id, response = event["requestId"], {"response": "CancelAuth"}
        if event["authChallenge"].get("source") == "Proxy" and request_id not in self._authenticated_request_ids:
            self._authenticated_request_ids.add(request_id)
            password = self._routes.session.password
            response = {"response": "ProvideCredentials", "username": USERNAME, "password": password}
        await self._cdp.try_send("Fetch.continueWithAuth", requestId=request_id, authChallengeResponse=response)


def _parse_response_headers(event: CdpObject) -> dict[str, str]:
    headers: dict[str, str] = {}
    for header in event.get("responseHeaders", ()):
        name = header["name"].lower()
        headers[name] = f"{headers[name]}, {header['value']}" if name in headers else header["value"]
    return headers


def _is_frame_response_allowed(event: CdpObject) -> bool:
    """Allow only text, and redirects to HTTP URLs. Chromium crashes when a frame is redirected to `mailto:`."""
    headers = _parse_response_headers(event)
    if not is_redirect(event["responseStatusCode"], headers):
        return headers.get("content-type", "text/html").lower().startswith(("text/", *HTML_TYPES))
    try:
        parse_url(headers["location"], base=parse_origin(event["request"]["url"]))
    except Failure:
        return False
    return True
