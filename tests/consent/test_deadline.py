import asyncio
import time

import pytest

from pagegate.consent.deadline import Deadline
from pagegate.core.errors import Failure


def test_call_deadline_caps_both_timeouts():
    async def read_page():
        deadline = Deadline(timeout=600, approval_timeout=600, call_deadline=time.monotonic() + 0.2)
        async with deadline.enforce("The page"):
            with deadline.suspend() as approval_timeout:
                assert approval_timeout <= 0.2
            await asyncio.sleep(600)

    with pytest.raises(Failure, match="before the call's deadline"):
        asyncio.run(read_page())


def test_approval_timeout_is_shared_by_all_requests_of_a_read():
    deadline = Deadline(timeout=600, approval_timeout=0.1, call_deadline=time.monotonic() + 900)

    async def suspend_twice():
        with deadline.suspend():
            await asyncio.sleep(0.1)
        with deadline.suspend() as approval_timeout:
            return approval_timeout

    assert asyncio.run(suspend_twice()) == 0
