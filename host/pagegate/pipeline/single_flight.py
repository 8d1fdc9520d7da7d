"""Deduplicates concurrent operations that have the same key."""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine, Hashable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any


@dataclass
class _SharedTask[ToolResult]:
    task: asyncio.Task[ToolResult]
    waiter_count: int = 0


class SingleFlight[ToolResult]:
    def __init__(self) -> None:
        self._shared_tasks: dict[Hashable, _SharedTask[ToolResult]] = {}

    @contextmanager
    def join(
        self, key: Hashable, operation: Callable[[], Coroutine[Any, Any, ToolResult]]
    ) -> Iterator[tuple[Awaitable[ToolResult], bool]]:
        """Start `operation` unless one is running for `key`. Yield its result, and whether this caller started it.

        The operation is cancelled when its last waiter leaves the block.
        """
        shared = self._shared_tasks.get(key)
        is_leader = False
        if shared is None or shared.task.done():
            shared = self._shared_tasks[key] = _SharedTask(asyncio.create_task(operation()))
            is_leader = True
        shared.waiter_count += 1
        try:
            yield asyncio.shield(shared.task), is_leader
        finally:
            shared.waiter_count -= 1
            if not shared.waiter_count:
                shared.task.cancel()
                if self._shared_tasks.get(key) is shared:
                    del self._shared_tasks[key]
