"""Sends a GET request and follows redirects. The `Authorizer` checks each hop before it is sent."""

import os
import re
import ssl
from collections.abc import Callable

import httpx2

from pagegate.consent.authorizer import Authorizer
from pagegate.core.errors import Failure, create_too_large_error
from pagegate.core.urls import Url, parse_redirect
from pagegate.fetch.pool import ConcurrencyLimiter, TransportPool
from pagegate.fetch.response import Response
from pagegate.fetch.transport import TRANSPORT_ERRORS, RouteTransport
from pagegate.policy.rules import Route

ACCEPT_MARKDOWN_FIRST = "text/markdown, text/html;q=0.9, application/xhtml+xml;q=0.9, */*;q=0.8"
ACCEPT_HTML_FIRST = "text/html, application/xhtml+xml, */*;q=0.8"
REDIRECT_STATUSES = frozenset({301, 302, 303, 307, 308})
MAX_DRAINED_BODY_BYTES = 16_384  # Draining the body of a redirect keeps its connection reusable.

_BINARY_MEDIA_TYPE = re.compile(r"(?:image|audio|video|font)/[\w.+-]{1,40}")


class HttpClient:
    """The state that all sessions share."""

    def __init__(self) -> None:
        self.transports = TransportPool()
        self.limiter = ConcurrencyLimiter()


class HttpSession:
    """The requests of one read. They share a cookie jar, which some redirect chains need. It is then discarded."""

    def __init__(
        self,
        client: HttpClient,
        authorizer: Authorizer,
        headers: dict[str, str],
        check_hop: Callable[[Url], None] | None = None,
    ) -> None:
        self._client = client
        self._authorizer = authorizer
        self._check_hop = check_hop
        self._headers = {
            "User-Agent": authorizer.limits.user_agent,
            "Accept-Encoding": "gzip, deflate, br, zstd",
        } | headers
        self._cookies: httpx2.Cookies | None = None

    async def get(self, url: Url) -> Response:
        while True:
            if self._check_hop:
                self._check_hop(url)
            response = await self._fetch_hop(await self._authorizer.authorize_hop(url))
            if not is_redirect(response.status, response.headers):
                return response
            url = parse_redirect(response.headers["location"], url)

    async def _fetch_hop(self, route: Route) -> Response:
        ca_file = self._authorizer.policy.get_settings().ca_file
        try:
            async with self._client.limiter.acquire(route.url.endpoint):
                self._authorizer.check_url(route.url)  # The rules may have changed while the request was queued.
                with self._client.transports.acquire(route, ca_file) as transport:
                    return await self._send_request(route.url, transport)
        except (httpx2.InvalidURL, UnicodeError) as error:
            raise Failure("invalid_url", f"The URL cannot be requested: {error}.") from None
        except (*TRANSPORT_ERRORS, httpx2.RequestError, ssl.SSLError) as error:
            raise _convert_error(error, route) from None

    async def _send_request(self, url: Url, transport: RouteTransport) -> Response:
        request = httpx2.Request("GET", url.href, headers=self._headers)
        if self._cookies:
            self._cookies.set_cookie_header(request)
        response = await transport.handle_async_request(request)
        try:
            headers = dict(response.headers)
            if "location" in headers:  # Some servers send it twice, and `dict` joins the values with a comma.
                headers["location"] = response.headers.get_list("location")[0]
            body = await self._read_body(url, response, headers)
        finally:
            await response.aclose()
        if "set-cookie" in headers:
            self._cookies = self._cookies or httpx2.Cookies()
            self._cookies.extract_cookies(response)
        return Response(url, response.status_code, headers, body)

    async def _read_body(self, url: Url, response: httpx2.Response, headers: dict[str, str]) -> bytes:
        max_length, length_header = self._authorizer.limits.max_content_length, headers.get("content-length", "")
        content_length = int(length_header) if length_header.isdecimal() else None
        if is_redirect(response.status_code, headers):
            if content_length is not None and content_length <= MAX_DRAINED_BODY_BYTES:
                async for _ in response.aiter_raw():
                    pass
            return b""
        binary_type = _BINARY_MEDIA_TYPE.match(headers.get("content-type", "").lower())
        if response.is_success and binary_type and not binary_type[0].endswith("+xml"):
            raise Failure("unsupported_type", f"The content type is {binary_type[0]}, which contains no text.")
        if response.status_code == 206 and not _is_complete_range(headers.get("content-range", "")):
            raise Failure("network", f"{url.hostname} sent only part of the page (status 206).")
        if headers.get("content-encoding", "").lower() == "x-gzip":  # An alias in RFC 9110.
            response.headers["content-encoding"] = "gzip"
        if content_length and content_length > max_length and "content-encoding" not in headers:
            raise create_too_large_error(url.hostname, max_length)
        chunks, decoded_length = [], 0
        async for chunk in response.aiter_bytes():
            decoded_length += len(chunk)
            if decoded_length > max_length:
                raise create_too_large_error(url.hostname, max_length)
            chunks.append(chunk)
        return b"".join(chunks)


def is_redirect(status: int, headers: dict[str, str]) -> bool:
    return status in REDIRECT_STATUSES and "location" in headers


def _is_complete_range(content_range: str) -> bool:
    match = re.fullmatch(r"bytes 0-(\d{1,18})/(\d{1,18})", content_range)
    return bool(match and int(match[1]) + 1 == int(match[2]))


def _convert_error(error: Exception, route: Route) -> Failure:
    peer = f"{route.url.endpoint} through the proxy" if route.proxy else route.url.endpoint
    if isinstance(error, httpx2.DecodingError):
        return Failure("network", f"The compressed body from {peer} is corrupt or truncated.")
    cause: BaseException | None = error
    while cause:
        if isinstance(cause, ssl.SSLCertVerificationError):
            return Failure("tls", f"The certificate of {peer} was rejected: {cause.verify_message.removesuffix('.')}.")
        if isinstance(cause, ssl.SSLError):
            return Failure("tls", f"The TLS connection to {peer} failed: {cause.reason or 'it was closed'}.")
        if isinstance(cause, OSError) and cause.errno:
            return Failure("network", f"The connection to {peer} failed: {os.strerror(cause.errno).lower()}.")
        cause = cause.__cause__ or cause.__context__
    # After a colon, a protocol error quotes the server's data, which is untrusted.
    detail = str(error)[:120].partition(":")[0].removesuffix(".") or "it was closed"
    return Failure("network", f"The connection to {peer} failed: {detail}.")
