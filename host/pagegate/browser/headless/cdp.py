"""A DevTools Protocol session with one page. The first error in any of its tasks cancels all the others."""

import asyncio
from collections.abc import Callable, Coroutine
from contextlib import suppress
from typing import Any

lazy from playwright.async_api import CDPSession as PlaywrightSession
lazy from playwright.async_api import Error as PlaywrightError

type CdpObject = dict[str, Any]


class CdpError(Exception):
    """The browser rejected a command, usually because its request or document no longer exists."""


class CdpSession:
    def __init__(self, session: PlaywrightSession, main_frame_id: str) -> None:
        self.main_frame_id = main_frame_id
        self._session = session
        self._tasks: set[asyncio.Task[Any]] = set()
        self._error: Exception | None = None
        self._closed = asyncio.Event()

    async def send(self, method: str, **params: object) -> CdpObject:
        try:
            return await self._session.send(method, params)
        except PlaywrightError as error:
            raise CdpError(error.message) from None

    async def try_send(self, method: str, **params: object) -> None:
        """Send a command that is obsolete if the page has navigated, and ignore its error."""
        with suppress(CdpError):
            await self.send(method, **params)

    def add_handler(self, event_name: str, handler: Callable[[CdpObject], Coroutine[None, None, None]]) -> None:
        """Each event runs `handler` in a new task. The tasks start in the order of their events."""

        def start_handler(event: CdpObject) -> None:
            if not self._closed.is_set():
                self.create_task(handler(event))

        self._session.on(event_name, start_handler)

    def create_task[T](self, coroutine: Coroutine[None, None, T]) -> asyncio.Task[T]:
        async def close_on_error() -> T:
            try:
                return await coroutine
            except Exception as error:
                # Unlike a TaskGroup, this cancels synchronously, so that no other request is authorized in between.
                self.close(error)
                raise asyncio.CancelledError from None

        task = asyncio.create_task(close_on_error())
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        task.add_done_callback(lambda _: coroutine.close())  # The task may be cancelled before it starts.
        return task

    def close(self, error: Exception | None = None) -> None:
        if not self._closed.is_set():
            self._error = error
            self._closed.set()
        for task in self._tasks:
            task.cancel()

    async def run[T](self, coroutine: Coroutine[None, None, T]) -> T:
        """Return the result of `coroutine`, or raise the session's first error. Either closes the session."""
        task = self.create_task(coroutine)
        task.add_done_callback(lambda _: self.close())
        try:
            await self._closed.wait()
        finally:
            self.close()
        if self._error:
            raise self._error
        return task.result()
