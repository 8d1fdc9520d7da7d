"""DNS resolution, and TCP connections to addresses that the policy has checked."""

import asyncio
import socket
from concurrent.futures import ThreadPoolExecutor

import aiohappyeyeballs

from pagegate.core.urls import Url
from pagegate.policy.addresses import is_local_machine, parse_address
from pagegate.policy.rules import Route

HAPPY_EYEBALLS_DELAY_SECONDS = 0.25  # RFC 8305: an unreachable IPv6 address must not delay IPv4.

# getaddrinfo cannot be cancelled, so stalled lookups must not occupy the event loop's small default executor.
_DNS_EXECUTOR = ThreadPoolExecutor(64, "dns")


async def resolve_addresses(url: Url) -> tuple[str, ...]:
    """Empty if the lookup fails."""
    if parse_address(url.host):
        return (url.host.strip("[]"),)
    if is_local_machine(url.hostname):  # As browsers do, with no DNS query.
        return ("127.0.0.1", "::1")
    loop = asyncio.get_running_loop()
    try:
        records = await loop.run_in_executor(
            _DNS_EXECUTOR, socket.getaddrinfo, url.host, url.port, 0, socket.SOCK_STREAM
        )
    except OSError:
        return ()
    return tuple(dict.fromkeys(str(record[4][0]) for record in records))


async def connect_route(route: Route) -> socket.socket:
    """Connect to one of `route.addresses`, with no DNS query."""
    candidates: list[aiohappyeyeballs.AddrInfoType] = [
        (socket.AF_INET6 if ":" in address else socket.AF_INET, socket.SOCK_STREAM, 6, "", (address, route.url.port))
        for address in route.addresses
    ]
    return await aiohappyeyeballs.start_connection(candidates, happy_eyeballs_delay=HAPPY_EYEBALLS_DELAY_SECONDS)
