"""A process pool that grows to one worker per core, shrinks to one when idle, and demotes slow jobs.

A demoted worker runs at low priority and no longer counts toward POOL_SIZE, so a slow job delays no small page.
A heavy job has more than HEAVY_JOB_BYTES of input, or was slow when no more light jobs could be demoted.
"""

import asyncio
import os
import pickle
import sys
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
lazy import fcntl

from pagegate.core.errors import Failure
from pagegate.workers.framing import JOB_ACK, LENGTH_PREFIX, encode_frame

type Worker = asyncio.subprocess.Process

POOL_SIZE = max(2, min(os.process_cpu_count() or 2, 8))
DEMOTION_DELAY_SECONDS = 1.0
DEMOTED_NICENESS = 5  # With a higher value, a large page misses its deadline on a busy machine.
IDLE_TIMEOUT_SECONDS = 15
RECYCLE_JOB_BYTES = 500_000  # After a larger job, a worker holds memory that it never returns to the OS.
HEAVY_JOB_BYTES = 2_000_000
MAX_HEAVY_JOBS = 3
MAX_DEMOTED_LIGHT_JOBS = 2  # A further slow light job is killed and requeued as a heavy job.
PIPE_BUFFER_BYTES = 1 << 19  # Most pages fit in one write, which saves a context switch for every 64 KiB.
MAX_QUEUED_BYTES = 400_000_000
_WORKER_ENVIRONMENT = frozendict(
    OPENBLAS_NUM_THREADS="1",
    OMP_NUM_THREADS="1",
    # Otherwise glibc returns each job's buffers to the OS, and the next job pays for the page faults.
    MALLOC_MMAP_THRESHOLD_="2000000",
    MALLOC_TRIM_THRESHOLD_="6000000",
)


class _WorkerExitedError(OSError):
    """The worker exited before it acknowledged the job, so another worker can run the job."""


class WorkerPool:
    def __init__(self, initializer: Callable[[], object], on_idle: Callable[[], None] | None = None) -> None:
        """`initializer` runs in each new worker. `on_idle` runs in this process after the pool shrinks."""
        self._initializer_job = encode_frame((initializer, ()))
        self._on_idle = on_idle
        self._workers: set[Worker] = set()
        self._idle_workers: list[Worker] = []
        self._demoted_workers: dict[Worker, bool] = {}  # True if the worker's job is light.
        self._workers_to_recycle: set[Worker] = set()
        self._spawn_tasks: set[asyncio.Task[None]] = set()
        self._waiters: deque[asyncio.Future[Worker]] = deque()
        self._heavy_job_semaphore = asyncio.Semaphore(MAX_HEAVY_JOBS)
        self._queued_bytes = 0
        self._shrink_timer: asyncio.TimerHandle | None = None
        self._is_closed = False

    async def run[*Arguments, ToolResult](
        self, function: Callable[[*Arguments], ToolResult], *arguments: *Arguments
    ) -> ToolResult:
        """Call `function` in a worker. Cancellation kills that worker."""
        result: ToolResult
        result, error = pickle.loads(await self._schedule_job(encode_frame((function, arguments))))
        if error:
            raise error
        return result

    def spawn_workers(self) -> None:
        """Start a worker for each waiter, up to POOL_SIZE, and keep at least one active."""
        while not self._is_closed:
            active_count = len(self._workers) - len(self._demoted_workers) + len(self._spawn_tasks)
            if active_count >= POOL_SIZE or (active_count and len(self._waiters) <= len(self._spawn_tasks)):
                return
            self._spawn_tasks.add(asyncio.create_task(self._spawn_worker()))

    async def close(self) -> None:
        self._is_closed = True
        for task in self._spawn_tasks:
            task.cancel()
        pending_exits = [*self._spawn_tasks, *(worker.wait() for worker in self._workers)]
        for worker in list(self._workers):
            self._remove_worker(worker)
        await asyncio.gather(*pending_exits, return_exceptions=True)

    async def _schedule_job(self, job: bytes) -> bytes:
        if len(job) <= HEAVY_JOB_BYTES:
            with suppress(TimeoutError):  # `_demote_worker` interrupted the job.
                return await self._dispatch_job(job, is_heavy=False)
        with self._reserve_queue_space(len(job), is_heavy=True):
            await self._heavy_job_semaphore.acquire()
        try:
            return await self._dispatch_job(job, is_heavy=True)
        finally:
            self._heavy_job_semaphore.release()

    async def _dispatch_job(self, job: bytes, is_heavy: bool) -> bytes:
        while True:
            with suppress(_WorkerExitedError):
                return await self._execute_job(await self._acquire_worker(len(job), is_heavy), job, is_heavy)

    async def _execute_job(self, worker: Worker, job: bytes, is_heavy: bool) -> bytes:
        if len(job) > RECYCLE_JOB_BYTES:
            self._workers_to_recycle.add(worker)
        timeout = asyncio.timeout(None)
        demotion_timer = asyncio.get_running_loop().call_later(
            DEMOTION_DELAY_SECONDS, self._demote_worker, worker, not is_heavy, timeout
        )
        try:
            async with timeout:
                response = await _send_job(worker, job)
        except BaseException:
            self._remove_worker(worker)
            raise
        finally:
            demotion_timer.cancel()
        self._release_worker(worker)
        return response

    async def _acquire_worker(self, job_bytes: int, is_heavy: bool) -> Worker:
        if self._idle_workers:
            return self._idle_workers.pop()
        with self._reserve_queue_space(job_bytes, is_heavy):
            waiter: asyncio.Future[Worker] = asyncio.get_running_loop().create_future()
            self._waiters.append(waiter)
            self.spawn_workers()
            try:
                return await waiter
            except asyncio.CancelledError:
                if waiter in self._waiters:
                    self._waiters.remove(waiter)
                elif not waiter.cancelled() and not waiter.exception():
                    self._release_worker(waiter.result())
                raise

    @contextmanager
    def _reserve_queue_space(self, job_bytes: int, is_heavy: bool) -> Iterator[None]:
        """Heavy jobs are rejected once the queue is half full, which leaves space for light jobs."""
        if self._queued_bytes > MAX_QUEUED_BYTES // (2 if is_heavy else 1):
            raise Failure("busy", "Too many large pages are queued for conversion.")
        self._queued_bytes += job_bytes
        try:
            yield
        finally:
            self._queued_bytes -= job_bytes

    async def _spawn_worker(self) -> None:
        worker = None
        try:
            worker = await asyncio.create_subprocess_exec(
                *(sys.executable, "-P", "-m", "pagegate.workers"),
                stdin=asyncio.subprocess.PIPE,
                stdout=asyncio.subprocess.PIPE,
                env={**os.environ, **_WORKER_ENVIRONMENT},
                limit=PIPE_BUFFER_BYTES,
            )
            _enlarge_stdin_buffer(worker)
            await _send_job(worker, self._initializer_job)
            self._workers.add(worker)
            self._release_worker(worker)
        except (OSError, Failure) as error:
            while self._waiters and not self._workers:
                if not (waiter := self._waiters.popleft()).done():
                    waiter.set_exception(Failure("busy", f"No worker process could be started: {error}"))
        finally:
            self._spawn_tasks.discard(asyncio.current_task())
            if worker and worker not in self._workers:
                _kill_worker(worker)
                await worker.wait()

    def _release_worker(self, worker: Worker) -> None:
        if worker in self._demoted_workers:  # An unprivileged process cannot restore the priority.
            self._remove_worker(worker)
            return
        while self._waiters:
            if not (waiter := self._waiters.popleft()).done():
                waiter.set_result(worker)
                return
        self._idle_workers.append(worker)
        if self._shrink_timer:
            self._shrink_timer.cancel()
        self._shrink_timer = asyncio.get_running_loop().call_later(IDLE_TIMEOUT_SECONDS, self._shrink_pool)

    def _demote_worker(self, worker: Worker, is_light: bool, timeout: asyncio.Timeout) -> None:
        if is_light and sum(self._demoted_workers.values()) >= MAX_DEMOTED_LIGHT_JOBS:
            timeout.reschedule(0)
            return
        self._demoted_workers[worker] = is_light
        if sys.platform != "win32":
            with suppress(OSError):
                os.setpriority(os.PRIO_PROCESS, worker.pid, DEMOTED_NICENESS)
        self.spawn_workers()

    def _shrink_pool(self) -> None:
        """Keep one idle worker. If all of them must be recycled, a new one replaces them."""
        retained = [worker for worker in self._idle_workers if worker not in self._workers_to_recycle][:1]
        surplus, self._idle_workers = set(self._idle_workers) - set(retained), retained
        for worker in surplus:
            self._remove_worker(worker)
        if self._on_idle:
            self._on_idle()

    def _remove_worker(self, worker: Worker) -> None:
        self._workers.discard(worker)
        self._demoted_workers.pop(worker, None)
        self._workers_to_recycle.discard(worker)
        _kill_worker(worker)
        self.spawn_workers()


def _enlarge_stdin_buffer(worker: Worker) -> None:
    if sys.platform == "linux" and worker.stdin:
        with suppress(OSError, ValueError, TypeError):  # The user's pipe quota is exhausted, or stdin is a socket.
            fcntl.fcntl(worker.stdin.get_extra_info("pipe"), fcntl.F_SETPIPE_SZ, PIPE_BUFFER_BYTES)


def _kill_worker(worker: Worker) -> None:
    with suppress(ProcessLookupError):
        worker.kill()


async def _send_job(worker: Worker, job: bytes) -> bytes:
    """Return the payload of the worker's response."""
    assert worker.stdin and worker.stdout
    worker.stdin.write(job)
    if await worker.stdout.read(1) != JOB_ACK:
        raise _WorkerExitedError("the worker exited before it accepted a job")
    try:
        [length] = LENGTH_PREFIX.unpack(await worker.stdout.readexactly(LENGTH_PREFIX.size))
        return await worker.stdout.readexactly(length)
    except OSError, asyncio.IncompleteReadError:
        raise Failure("too_large", "The worker exited while converting the page, probably out of memory.") from None
