"""Track the relays that browsers have started, so that an upgrade or an uninstall can terminate them.

The launcher runs `python -m pagegate.install.relay_locks MODULE`, which locks relays/PID.pid and then runs MODULE.
The operating system releases the lock when the process exits, so a reused PID is never signaled. An upgrade finds the
previous release's relays through these files, so their names must not change.
"""

import os
import runpy
import signal
import sys
from contextlib import suppress
from pathlib import Path

from filelock import FileLock, Timeout

from pagegate.core.errors import SetupError
from pagegate.install.manifests import get_launcher_path
from pagegate.install.platform import Platform
from pagegate.system import paths

KILL_SIGNAL = getattr(signal, "SIGKILL", signal.SIGTERM)  # Windows has no SIGKILL.
STOP_TIMEOUT_SECONDS = 10


def stop_relays() -> None:
    """Kill every relay; they have no state to save. A browser that is still registered starts a new one."""
    with _create_directory_lock():
        _remove_stale_pid_files()
        for pid_file in _list_pid_files():
            with suppress(ProcessLookupError):
                os.kill(int(pid_file.stem), KILL_SIGNAL)
            if is_locked(pid_file, STOP_TIMEOUT_SECONDS):
                raise SetupError(f"The relay with PID {pid_file.stem} did not exit within {STOP_TIMEOUT_SECONDS} s.")
            pid_file.unlink(missing_ok=True)


def is_locked(lock_file: Path, timeout: float = 0) -> bool:
    """Whether another process still holds `lock_file` after up to `timeout` seconds."""
    with suppress(Timeout), FileLock(lock_file, timeout=timeout):
        return False
    return True


def _run_with_pid_lock(module_name: str) -> None:
    with _create_directory_lock():
        if not get_launcher_path(Platform.detect()).exists():
            sys.exit("Pagegate was uninstalled while this relay was starting.")
        _remove_stale_pid_files()
        pid_lock = FileLock(_get_relays_dir() / f"{os.getpid()}.pid")
        pid_lock.acquire()
    runpy.run_module(module_name, run_name="__main__")
    pid_lock.release()


def _remove_stale_pid_files() -> None:
    for pid_file in _list_pid_files():
        if not is_locked(pid_file):
            pid_file.unlink(missing_ok=True)


def _list_pid_files() -> list[Path]:
    return list(_get_relays_dir().glob("*.pid"))


def _get_relays_dir() -> Path:
    return paths.get_state_dir() / "relays"


def _create_directory_lock() -> FileLock:
    return FileLock(_get_relays_dir() / "roster.lock")


if __name__ == "__main__":
    _run_with_pid_lock(sys.argv.pop(1))
