"""A worker process: read pickled jobs from stdin, and write a (result, error) pair for each to stdout."""

import gc
import os
import pickle
import signal
import sys
import traceback
from contextlib import suppress
lazy import resource

from pagegate.core.errors import Failure
from pagegate.system.runtime import defer_cleanup, tune_runtime
from pagegate.workers.framing import JOB_ACK, LENGTH_PREFIX, encode_frame

MAX_MEMORY_BYTES = 4 << 30


def serve_jobs() -> None:
    tune_runtime()
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The host handles Ctrl+C, and then stops its workers.
    if sys.platform == "linux":
        with suppress(ValueError):  # The hard limit is already lower.
            resource.setrlimit(resource.RLIMIT_AS, (MAX_MEMORY_BYTES, MAX_MEMORY_BYTES))
    job_stream, response_stream = sys.stdin.buffer, os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # A library that prints must not corrupt the response stream.
    while prefix := job_stream.read(LENGTH_PREFIX.size):
        os.write(response_stream.fileno(), JOB_ACK)
        with defer_cleanup():
            response_stream.write(_run_job(job_stream.read(*LENGTH_PREFIX.unpack(prefix))))
            response_stream.flush()
        gc.collect(0)  # Collect reference cycles while idle, so that they do not slow the next job.


def _run_job(payload: bytes) -> bytes:
    try:
        function, arguments = pickle.loads(payload)
        return encode_frame((function(*arguments), None))
    except Failure as failure:
        return encode_frame((None, failure))
    except MemoryError:
        return encode_frame((None, Failure("too_large", "Converting the page exceeded the worker's memory limit.")))
    except Exception as error:  # The host logs this, so omit the message, which may quote a signed-in page.
        stack_trace = "".join(traceback.format_tb(error.__traceback__))
        return encode_frame((None, RuntimeError(f"{type(error).__name__}\n{stack_trace}")))


if __name__ == "__main__":
    with suppress(BrokenPipeError):
        serve_jobs()
    os._exit(0)  # There is no state to save, and deallocating a large DOM tree is slow.
