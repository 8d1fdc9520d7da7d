import asyncio

from pagegate.pipeline.single_flight import SingleFlight


async def join_operation(single_flight, operation):
    with single_flight.join("key", operation) as (result, is_leader):
        return await result, is_leader


def test_only_the_caller_that_starts_the_operation_is_the_leader():
    async def run_scenario():
        single_flight = SingleFlight()
        first = join_operation(single_flight, lambda: asyncio.sleep(0, "first"))
        second = join_operation(single_flight, lambda: asyncio.sleep(0, "second"))
        return await asyncio.gather(first, second)

    assert asyncio.run(run_scenario()) == [("first", True), ("first", False)]


def test_operation_is_cancelled_only_when_its_last_waiter_leaves():
    async def run_scenario():
        single_flight, pending = SingleFlight(), asyncio.get_running_loop().create_future()

        async def wait_for_future():
            await pending

        waiters = [asyncio.create_task(join_operation(single_flight, wait_for_future)) for _ in range(2)]
        await asyncio.sleep(0)
        cancelled_flags = []
        for waiter in waiters:
            waiter.cancel()
            await asyncio.wait([waiter])
            cancelled_flags.append(pending.cancelled())
        return cancelled_flags

    assert asyncio.run(run_scenario()) == [False, True]
