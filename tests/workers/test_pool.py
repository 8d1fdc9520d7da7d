"""A worker that is slow, suspended or out of memory affects only its own job."""

import asyncio
import os
import signal
import time

import psutil
import pytest

from pagegate.core.errors import Failure
from pagegate.workers import pool
from support.host import NO_BROWSER, POLICY, wait_until
from support.processes import has_exited, list_workers
from support.site import Response, make_article


def run_with_pool(scenario):
    async def main():
        workers = pool.WorkerPool(os.getpid)
        try:
            await scenario(workers)
        finally:
            await workers.close()

    asyncio.run(main())


@pytest.fixture
def short_demotion_delay(monkeypatch):
    monkeypatch.setattr(pool, "DEMOTION_DELAY_SECONDS", 0.2)


@pytest.fixture
def demoted_pids(monkeypatch):
    """Record demotions, because the niceness of a worker does not change if the tests already run at low priority."""
    pids, set_priority = [], os.setpriority

    def record_demotion(which, pid, niceness):
        assert niceness == pool.DEMOTED_NICENESS
        pids.append(pid)
        set_priority(which, pid, niceness)

    monkeypatch.setattr(os, "setpriority", record_demotion)
    return pids


async def start_slow_jobs(workers):
    """Submit one more endless job than the pool has workers."""
    tasks = [asyncio.create_task(workers.run(time.sleep, 600)) for _ in range(pool.POOL_SIZE + 1)]
    await asyncio.sleep(0)
    return tasks


@pytest.mark.parametrize("job", [(os._exit, 9), (bytearray, 8 << 30)], ids=["crash", "out of memory"])
def test_worker_failure_affects_only_its_job(job):
    async def scenario(workers):
        error, *results = await asyncio.gather(
            workers.run(*job), *(workers.run(abs, -number) for number in range(9)), return_exceptions=True
        )
        assert (type(error), error.code, results) == (Failure, "too_large", list(range(9)))

    run_with_pool(scenario)


def test_fast_job_runs_on_new_worker_after_slow_jobs_are_demoted(demoted_pids):
    async def scenario(workers):
        slow_tasks = await start_slow_jobs(workers)
        fast_job_pid = await workers.run(os.getpid)
        assert demoted_pids
        assert fast_job_pid not in demoted_pids
        assert all(psutil.Process(pid).nice() >= pool.DEMOTED_NICENESS for pid in demoted_pids)
        for task in slow_tasks:
            task.cancel()

    run_with_pool(scenario)


def test_cancellation_kills_demoted_workers(short_demotion_delay, demoted_pids):
    async def scenario(workers):
        slow_tasks = await start_slow_jobs(workers)
        await asyncio.to_thread(wait_until, lambda: demoted_pids)
        demoted_workers = [psutil.Process(pid) for pid in demoted_pids]
        for task in slow_tasks:
            task.cancel()
        await asyncio.to_thread(wait_until, lambda: all(map(has_exited, demoted_workers)))

    run_with_pool(scenario)


def test_heavy_jobs_do_not_starve_light_job(short_demotion_delay, monkeypatch):
    monkeypatch.setattr(pool, "MAX_QUEUED_BYTES", 20 * pool.HEAVY_JOB_BYTES)
    heavy_source = "import time; time.sleep(600)".ljust(pool.HEAVY_JOB_BYTES)

    async def scenario(workers):
        heavy_tasks = [asyncio.create_task(workers.run(exec, heavy_source)) for _ in range(20)]
        await asyncio.sleep(0)
        assert await workers.run(abs, -1) == 1
        assert {task.exception().code for task in heavy_tasks if task.done()} == {"busy"}
        for task in heavy_tasks:
            task.cancel()
        await asyncio.wait(heavy_tasks)
        assert await workers.run(len, heavy_source) == len(heavy_source)

    run_with_pool(scenario)


def test_slow_light_jobs_complete_without_starving_fast_job(short_demotion_delay, monkeypatch, tmp_path):
    monkeypatch.setattr(pool, "POOL_SIZE", 2)
    release_file = tmp_path / "release"
    polling_source = f"import os, time\nwhile not os.path.exists({str(release_file)!r}): time.sleep(0.02)"

    async def scenario(workers):
        slow_tasks = [asyncio.create_task(workers.run(exec, polling_source)) for _ in range(10)]
        await asyncio.sleep(0)
        assert await workers.run(abs, -1) == 1
        assert len(workers._workers) <= pool.POOL_SIZE + pool.MAX_HEAVY_JOBS + pool.MAX_DEMOTED_LIGHT_JOBS
        release_file.touch()
        assert await asyncio.gather(*slow_tasks) == [None] * 10

    run_with_pool(scenario)


def test_job_is_retried_if_worker_died_while_idle():
    async def scenario(workers):
        for _ in range(5):
            os.kill(await workers.run(os.getpid), signal.SIGKILL)
        assert await workers.run(abs, -1) == 1

    run_with_pool(scenario)


def test_read_deadline_kills_stalled_worker(unstarted_host, site):
    with unstarted_host, unstarted_host.agent() as agent:
        agent.read_page(site.add("/", make_article("before")))
        [worker] = list_workers(unstarted_host)
        unstarted_host.configure("timeout = 0.5\n" + NO_BROWSER + POLICY)
        worker.suspend()
        assert agent.read_page(site.add("/stalled", Response("<p>stalled")))["code"] == "timeout"
        wait_until(lambda: has_exited(worker))
        unstarted_host.configure(NO_BROWSER + POLICY)
        assert "after" in agent.read_page(site.add("/after", make_article("after")))["content"]
