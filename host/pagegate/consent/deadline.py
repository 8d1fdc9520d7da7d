"""The deadline of one read. It is suspended while the read waits for the user."""

import asyncio
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager

from pagegate.core.errors import Failure


class Deadline:
    def __init__(self, timeout: float, approval_timeout: float, call_deadline: float) -> None:
        """`approval_timeout` bounds the total wait for the user. `call_deadline` is never extended."""
        self._timeout = timeout
        self._expires_at = time.monotonic() + timeout
        self._approval_seconds_left = approval_timeout
        self._call_deadline = call_deadline
        self._timer: asyncio.Timeout | None = None
        self._suspension_count = 0
        self._suspended_at = 0.0

    def get_remaining(self) -> float:
        now = time.monotonic()
        counted_until = self._suspended_at if self._suspension_count else now
        return max(0, min(self._expires_at - counted_until, self._call_deadline - now))

    @asynccontextmanager
    async def enforce(self, description: str) -> AsyncIterator[None]:
        """Cancel the block at the deadline, and raise `timeout` with a message that starts with `description`."""
        try:
            async with asyncio.timeout(self.get_remaining()) as self._timer:
                yield
        except TimeoutError:
            if self._expires_at <= self._call_deadline:
                raise Failure("timeout", f"{description} was not read within {self._timeout:g} seconds.") from None
            raise Failure("timeout", f"{description} was not read before the call's deadline.") from None
        finally:
            self._timer = None

    @contextmanager
    def suspend(self) -> Iterator[float]:
        """Yield the number of seconds that the read may still wait for the user."""
        now = time.monotonic()
        if not self._suspension_count:
            self._suspended_at = now
            self._reschedule(None)
        self._suspension_count += 1
        try:
            yield max(0, min(self._approval_seconds_left - (now - self._suspended_at), self._call_deadline - now))
        finally:
            self._suspension_count -= 1
            if not self._suspension_count:
                suspended_seconds = time.monotonic() - self._suspended_at
                self._expires_at += suspended_seconds
                self._approval_seconds_left -= suspended_seconds
                self._reschedule(asyncio.get_running_loop().time() + self.get_remaining())

    def _reschedule(self, when: float | None) -> None:
        if self._timer and not self._timer.expired():
            self._timer.reschedule(when)
