"""Connection reuse and concurrency limits."""

import asyncio
import ssl
from collections.abc import AsyncIterator, Hashable, Iterator
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from weakref import WeakValueDictionary

import httpx2

from pagegate.core.errors import Failure
from pagegate.fetch.transport import RouteTransport
from pagegate.policy.rules import Route

MAX_REQUESTS_PER_ENDPOINT = 16
MAX_TOTAL_REQUESTS = 96
IDLE_TIMEOUT_SECONDS = 30
MAX_IDLE_TRANSPORTS = 32  # Each holds file descriptors.


def create_tls_context(ca_file: Path | None) -> ssl.SSLContext:
    """Trust the system's certificates and `ca_file`. Environment variables are ignored."""
    try:
        return _load_tls_context(ca_file, ca_file.stat().st_mtime_ns if ca_file else 0)
    except OSError as error:
        raise Failure("tls", f"ca_file {ca_file} cannot be used: {error.strerror}.", "Tell the user.") from None


@lru_cache(2)
def _load_tls_context(ca_file: Path | None, _mtime_ns: int) -> ssl.SSLContext:
    context = httpx2.create_ssl_context(trust_env=False)
    if ca_file:
        context.load_verify_locations(ca_file)
    return context


class ConcurrencyLimiter:
    """Limits concurrent requests for each endpoint and in total. Waiters are served in FIFO order."""

    def __init__(self) -> None:
        self._total_semaphore = asyncio.Semaphore(MAX_TOTAL_REQUESTS)
        self._endpoint_semaphores: WeakValueDictionary[str, asyncio.Semaphore] = WeakValueDictionary()

    @asynccontextmanager
    async def acquire(self, endpoint: str) -> AsyncIterator[None]:
        # The endpoint's semaphore comes first, so that the queue of a slow endpoint does not use up the total.
        endpoint_semaphore = self._endpoint_semaphores.setdefault(
            endpoint, asyncio.Semaphore(MAX_REQUESTS_PER_ENDPOINT)
        )
        async with endpoint_semaphore, self._total_semaphore:
            yield


@dataclass
class _PoolEntry:
    transport: RouteTransport
    request_count: int = 0
    idle_timer: asyncio.TimerHandle | None = None


class TransportPool:
    """One transport for each origin and set of checked addresses, so a connection is never reused for another."""

    def __init__(self) -> None:
        self._entries: dict[Hashable, _PoolEntry] = {}  # Least recently used first.
        self._close_tasks: set[asyncio.Task[None]] = set()

    @contextmanager
    def acquire(self, route: Route, ca_file: Path | None) -> Iterator[RouteTransport]:
        tls_context = create_tls_context(ca_file)
        key = (route.url.origin, frozenset(route.addresses), route.proxy, tls_context)
        entry = self._entries.pop(key) if key in self._entries else _PoolEntry(RouteTransport(route, tls_context))
        self._entries[key] = entry
        entry.request_count += 1
        if entry.idle_timer:
            entry.idle_timer.cancel()
        try:
            yield entry.transport
        finally:
            entry.request_count -= 1
            if not entry.request_count:
                entry.idle_timer = asyncio.get_running_loop().call_later(IDLE_TIMEOUT_SECONDS, self._evict, key)
                idle_keys = [key for key, entry in self._entries.items() if not entry.request_count]
                for idle_key in idle_keys[:-MAX_IDLE_TRANSPORTS]:
                    self._evict(idle_key)

    def _evict(self, key: Hashable) -> None:
        entry = self._entries.pop(key)
        if entry.idle_timer:
            entry.idle_timer.cancel()
        task = asyncio.create_task(entry.transport.aclose())
        self._close_tasks.add(task)
        task.add_done_callback(self._close_tasks.discard)
