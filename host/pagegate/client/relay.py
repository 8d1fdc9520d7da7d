"""The native messaging program that the browser starts. It forwards messages between the extension and the host."""

import json
import os
import sys
import threading
import time
from contextlib import suppress
from typing import NoReturn

import nativemessaging
from websockets.exceptions import ConnectionClosed
from websockets.frames import CloseCode
from websockets.sync.client import ClientConnection

from pagegate.client.connection import BROWSER_PATH, HostNotRunningError, connect
from pagegate.core.errors import SetupError

MAX_CHUNK_LENGTH = 150_000  # The browser closes the port above 1 MiB, and an escaped character takes up to six bytes.
MIN_RETRY_DELAY_SECONDS = 0.5
MAX_RETRY_DELAY_SECONDS = 15
HOST_STOPPED_MESSAGE = "The host was stopped. Run `pagegate start` to restart it."
HOST_RESTARTING_MESSAGE = "The host disconnected and is being restarted."


class Relay:
    def __init__(self) -> None:
        self._socket: ClientConnection | None = None
        self._reported_error: str | None = None

    def forward_to_host(self) -> None:
        """Return when the browser closes the port."""
        chunks: list[str] = []
        while (frame := nativemessaging.get_message_raw()) is not None:
            message = json.loads(frame)
            if "part" in message:
                chunks.append(message["part"])
                if not message["last"]:
                    continue
                frame, chunks = "".join(chunks), []
            if socket := self._socket:
                with suppress(ConnectionClosed):
                    socket.send(frame)

    def forward_to_browser(self) -> NoReturn:
        """Reconnect whenever the host disconnects. Restart it after a crash, but not after `pagegate stop`."""
        should_start_host, retry_delay = True, MIN_RETRY_DELAY_SECONDS
        while True:
            try:
                socket = connect(BROWSER_PATH, start=should_start_host)
            except SetupError as error:
                self._report_connection_state(
                    HOST_STOPPED_MESSAGE if isinstance(error, HostNotRunningError) else str(error)
                )
                # Polling for a host is cheap, so only failed starts back off.
                time.sleep(retry_delay if should_start_host else MIN_RETRY_DELAY_SECONDS)
                retry_delay = min(2 * retry_delay, MAX_RETRY_DELAY_SECONDS)
                continue
            retry_delay = MIN_RETRY_DELAY_SECONDS
            should_start_host = self._forward_host_frames(socket) != CloseCode.GOING_AWAY
            self._report_connection_state(HOST_RESTARTING_MESSAGE if should_start_host else HOST_STOPPED_MESSAGE)
            time.sleep(MIN_RETRY_DELAY_SECONDS)

    def _forward_host_frames(self, socket: ClientConnection) -> int | None:
        """Return the host's close code when the connection ends."""
        self._socket = socket
        self._report_connection_state(None)
        try:
            while True:
                _send_to_browser(str(socket.recv()))
        except ConnectionClosed as error:
            return error.rcvd.code if error.rcvd else None
        finally:
            self._socket = None
            socket.close()

    def _report_connection_state(self, error: str | None) -> None:
        """`error` is None when connected. A repeated error is reported once."""
        if error is None or error != self._reported_error:
            _send_to_browser(json.dumps({"method": "link", "params": {"connected": error is None, "error": error}}))
        self._reported_error = error


def _send_to_browser(frame: str) -> None:
    if len(frame) <= MAX_CHUNK_LENGTH:
        nativemessaging.send_message_raw(frame)
        return
    for start in range(0, len(frame), MAX_CHUNK_LENGTH):  # The host's JSON is ASCII, so any index is a safe boundary.
        end = start + MAX_CHUNK_LENGTH
        nativemessaging.send_message({"part": frame[start:end], "last": end >= len(frame)})


def main() -> None:
    relay = Relay()

    def forward_or_exit() -> None:
        try:
            relay.forward_to_browser()
        except Exception as error:
            print(f"The Pagegate relay failed: {error!r}", file=sys.stderr)
        os._exit(1)  # The extension starts a new relay when the port closes.

    threading.Thread(target=forward_or_exit, daemon=True).start()
    relay.forward_to_host()
    os._exit(0)  # A normal exit would block on stdout if the other thread is writing.


if __name__ == "__main__":
    main()
