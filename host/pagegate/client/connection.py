"""Find the host, start it if necessary, and open a WebSocket to it."""

import json
import os
import re
import sys
import threading
import time
from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager, suppress
from http import HTTPStatus
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlencode
lazy import subprocess

from websockets.exceptions import InvalidStatus, WebSocketException
from websockets.sync.client import ClientConnection
from websockets.sync.client import connect as open_websocket

from pagegate.core.errors import SetupError
from pagegate.system import paths

AGENT_PATH = "/"
OWNER_PATH = "/owner"
BROWSER_PATH = "/browser"

EXIT_ALREADY_RUNNING = 3  # The exit status of a host that could not acquire host.lock.
START_TIMEOUT_SECONDS = 40
RESPAWN_INTERVAL_SECONDS = 1
POLL_INTERVAL_SECONDS = 0.02


class HostNotRunningError(SetupError):
    pass


class HostInfo(NamedTuple):
    """The contents of host.json."""

    pid: int
    port: int

    @property
    def url(self) -> str:
        return self.build_url(AGENT_PATH)

    def build_url(self, path: str) -> str:
        return f"ws://127.0.0.1:{self.port}{path}"


def find_running_host() -> HostInfo | None:
    try:
        host = HostInfo(**json.loads(paths.get_host_file().read_bytes()))
        if sys.platform != "win32":
            os.kill(host.pid, 0)  # If the host has exited, another process may own the port and must not get the token.
    except OSError, ValueError, TypeError:
        return None
    return host


def read_token(token_file: Path) -> str:
    """Drop the bytes that are invalid in a header, such as an editor's BOM or those of a corrupt file."""
    return re.sub(rb"[^!-~]", b"", token_file.read_bytes()).decode()


def build_agent_path(role: str = "main", tools: list[str] | None = None) -> str:
    query = {"role": role} if tools is None else {"role": role, "tools": ",".join(tools)}
    return f"{AGENT_PATH}?{urlencode(query)}"


def connect(path: str = AGENT_PATH, start: bool = True) -> ClientConnection:
    """Open a blocking WebSocket to `path`. If no host is running, start one, or raise NotRunning without `start`."""
    with closing(schedule_connect_attempts(start)) as delays:
        while True:
            time.sleep(next(delays))
            if host := find_running_host():
                with handle_connect_errors():
                    return open_websocket(host.build_url(path), legacy=True, **build_websocket_options(path))


def build_websocket_options(path: str) -> dict[str, Any]:
    """Return the keyword arguments for the sync or the asyncio `connect` of `websockets`."""
    token_file = paths.get_token_file() if path.partition("?")[0] == AGENT_PATH else paths.get_owner_token_file()
    return {
        "additional_headers": {"Authorization": f"Bearer {read_token(token_file)}"},
        "max_size": None,
        "compression": None,
        "proxy": None,
        "ping_interval": None,
        "close_timeout": 1,
    }


def schedule_connect_attempts(start: bool) -> Generator[float]:
    """Yield the seconds to sleep before each connection attempt, and spawn the host once the first has failed.

    The generator never returns: it raises SetupError when no further attempt can succeed.
    """
    yield 0
    if not start:
        raise HostNotRunningError("The host is not running. Run `pagegate start`.")
    deadline = time.monotonic() + START_TIMEOUT_SECONDS
    while time.monotonic() < deadline:
        process, respawn_time = _spawn_host(), time.monotonic() + RESPAWN_INTERVAL_SECONDS
        assert process.stderr
        with process.stderr:
            # After EXIT_ALREADY_RUNNING, the holder of the lock may be stopping and not starting, so spawn again.
            while time.monotonic() < (respawn_time if (status := process.poll()) == EXIT_ALREADY_RUNNING else deadline):
                yield POLL_INTERVAL_SECONDS
                if status not in (None, EXIT_ALREADY_RUNNING):
                    cause = process.stderr.read().decode(errors="replace").strip() or f"Its exit status was {status}."
                    raise SetupError(f"The host could not start. {cause}")
    raise SetupError(
        f"The host did not respond within {START_TIMEOUT_SECONDS} seconds. Run `pagegate stop`, then try again."
    )


@contextmanager
def handle_connect_errors() -> Iterator[None]:
    """Suppress the transient errors of a connection attempt, and raise SetupError for the permanent ones."""
    try:
        yield
    except InvalidStatus as error:
        if error.response.status_code == HTTPStatus.BAD_REQUEST:
            raise SetupError(error.response.body.decode(errors="replace").strip()) from None
        if error.response.status_code == HTTPStatus.UNAUTHORIZED:
            raise SetupError("The token file has changed since the host started. Run `pagegate stop`.") from None
    except FileNotFoundError as error:
        raise SetupError(f"{error.filename} is missing. Run `pagegate stop`; the next start recreates it.") from None
    except OSError, WebSocketException:
        pass


def _spawn_host() -> subprocess.Popen[bytes]:
    environment = dict(os.environ)
    if environment.get("PAGEGATE_HOME"):  # It may be relative, and the host has another working directory.
        environment["PAGEGATE_HOME"] = str(paths.get_state_dir())

    def spawn_process(**detach_options: Any) -> subprocess.Popen[bytes]:
        process = subprocess.Popen(
            [sys.executable, "-P", "-m", "pagegate.server"],
            cwd=paths.get_state_dir(),
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            **detach_options,
        )
        # Reap the host when it exits, because `find_running_host` cannot tell a zombie from a live process.
        threading.Thread(target=process.wait, daemon=True).start()
        return process

    if sys.platform == "win32":
        with suppress(PermissionError):  # A browser kills its job object's processes, and some jobs forbid breakaway.
            return spawn_process(creationflags=subprocess.CREATE_NO_WINDOW | subprocess.CREATE_BREAKAWAY_FROM_JOB)
        return spawn_process(creationflags=subprocess.CREATE_NO_WINDOW)
    return spawn_process(start_new_session=True)
