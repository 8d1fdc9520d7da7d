"""Detects sites that request a client certificate. A browser would offer the user's, even in an anonymous read."""

import asyncio
import ssl
from typing import Any

from cachetools import TTLCache

from pagegate.core.errors import Failure
from pagegate.policy.rules import Route
from pagegate.system.network import connect_route

HANDSHAKE_CONTENT_TYPE = 22
CERTIFICATE_REQUEST_TYPE = 13  # The same in TLS 1.2 and 1.3.
HANDSHAKE_TIMEOUT_SECONDS = 5

_endpoints_without_certificate_request: TTLCache[str, bool] = TTLCache(1000, 15 * 60)


async def check_no_certificate_request(route: Route) -> None:
    """Unless a handshake shows no request, raise `browser_unavailable`, which selects the headless renderer."""
    url = route.url
    if url.scheme != "https" or url.endpoint in _endpoints_without_certificate_request:
        return
    if route.proxy or await _may_request_certificate(route):
        raise Failure("browser_unavailable", f"{url.hostname} may request a client certificate from the browser.")
    _endpoints_without_certificate_request[url.endpoint] = True


async def _may_request_certificate(route: Route) -> bool:
    message_types = set()
    context: Any = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname = False
    context.verify_mode = ssl.CERT_NONE  # No HTTP request follows this handshake.
    # Private, but the ssl module has no other way to observe a CertificateRequest message.
    context._msg_callback = lambda _connection, _direction, _version, content_type, message_type, _data: (
        message_types.add((content_type, message_type))
    )
    try:
        async with asyncio.timeout(HANDSHAKE_TIMEOUT_SECONDS):
            connection, hostname = await connect_route(route), route.url.hostname.strip("[]")
            _, writer = await asyncio.open_connection(sock=connection, ssl=context, server_hostname=hostname)
    except OSError:
        return True
    writer.transport.abort()
    return (HANDSHAKE_CONTENT_TYPE, CERTIFICATE_REQUEST_TYPE) in message_types
