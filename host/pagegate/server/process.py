"""The host's process setup: the single-instance lock, logging and resource limits."""

import gc
import logging
import os
import sys
from contextlib import suppress
from logging.handlers import RotatingFileHandler
lazy import asyncio
lazy import resource

from filelock import FileLock, Timeout

from pagegate.client.connection import EXIT_ALREADY_RUNNING
from pagegate.core.errors import SetupError
from pagegate.core.redaction import redact
from pagegate.system import paths

# Loaded only under the lock, so that all but one of several concurrent starts exit immediately.
lazy from pagegate.server.app import Host

MAX_LOG_BYTES = 1_000_000
MIN_OPEN_FILE_LIMIT = 4096  # macOS defaults to 256, and each agent and each HTTP connection takes a descriptor.
LOCK_TIMEOUT_SECONDS = 0.2  # `pagegate stop` holds the lock briefly to test whether a host is running.


class _RedactingFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return redact(super().format(record))


def run_host(foreground: bool) -> int:
    """Run until SIGINT or SIGTERM, and return the exit status."""
    os.umask(0o077)  # Every file that the host or its child processes create is private to the user.
    lock = FileLock(paths.get_lock_file(), timeout=LOCK_TIMEOUT_SECONDS)
    try:
        with lock:  # The OS releases it when the process exits, so it is never stale.
            paths.get_host_file().unlink(missing_ok=True)  # A killed host leaves a PID that may have been reused.
            _raise_open_file_limit()
            asyncio.run(_serve_until_stopped(foreground))
    except Timeout:
        print("A host is already running. Run `pagegate stop` to stop it.", file=sys.stderr)
        return EXIT_ALREADY_RUNNING
    except (SetupError, OSError) as error:
        print(error, file=sys.stderr)
        return 1
    return 0


async def _serve_until_stopped(foreground: bool) -> None:
    def finish_startup() -> None:
        if not foreground:  # The parent process reads stderr only for startup errors.
            os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
        gc.freeze()  # Exclude the imported modules from later collections.

    host = Host()
    _configure_logging(host.consent.policy.config.load().log_level, foreground)
    await host.run(on_listening=finish_startup)


def _raise_open_file_limit() -> None:
    if sys.platform != "win32":
        with suppress(ValueError, OSError):
            soft_limit, hard_limit = resource.getrlimit(resource.RLIMIT_NOFILE)
            resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft_limit, MIN_OPEN_FILE_LIMIT), hard_limit))


def _configure_logging(level: str, foreground: bool) -> None:
    handlers: list[logging.Handler] = [
        RotatingFileHandler(paths.get_log_file(), maxBytes=MAX_LOG_BYTES, backupCount=1, encoding="utf-8")
    ]
    if foreground:
        handlers.append(logging.StreamHandler())
    for handler in handlers:
        handler.setFormatter(_RedactingFormatter("%(asctime)s %(levelname)s %(name)s: %(message)s"))
    # Libraries always stay at WARNING. At lower levels they log whole messages, including signed-in pages.
    logging.basicConfig(level=logging.WARNING, handlers=handlers)
    logging.getLogger("pagegate").setLevel(level.upper())
