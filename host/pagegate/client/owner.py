"""The CLI's client for the owner API, authenticated with the owner token."""

import itertools
import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Self

from websockets.exceptions import ConnectionClosed

from pagegate.client.connection import OWNER_PATH, connect
from pagegate.core.errors import SetupError


class OwnerClient:
    def __init__(self, start: bool = False) -> None:
        self._socket = connect(OWNER_PATH, start)
        self._request_ids = itertools.count(1)

    def call(self, method: str, **params: Any) -> Any:
        request_id = next(self._request_ids)
        self._send_message({"id": request_id, "method": method, "params": params})
        while (response := self._receive_message()).get("id") != request_id:
            pass
        if "error" in response:
            raise SetupError(response["error"]["message"])
        return response["result"]

    def watch_state(self) -> None:
        """Subscribe to state changes. The host then opens no confirmation page for approval requests."""
        self._send_message({"method": "watch"})
        self.wait_for_change()

    def wait_for_change(self) -> None:
        self._receive_message()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._socket.close()

    def _send_message(self, message: dict[str, Any]) -> None:
        with _translate_disconnect():
            self._socket.send(json.dumps(message))

    def _receive_message(self) -> Any:
        with _translate_disconnect():
            return json.loads(self._socket.recv())


@contextmanager
def _translate_disconnect() -> Iterator[None]:
    try:
        yield
    except ConnectionClosed:
        raise SetupError("The host stopped.") from None
