"""One-time links to the confirmation page, and the session tokens that they are exchanged for. Both are in memory."""

import asyncio
import hashlib
import secrets
from collections import deque
from contextlib import suppress
from pathlib import Path

from pagegate.core.errors import SetupError
from pagegate.server.auth import generate_secret
from pagegate.server.page_files import INDEX_PATH
from pagegate.system.files import write_atomically

LINK_LIFETIME_SECONDS = 300  # Long enough for a browser to start, or for the user to copy the link into one.
MAX_SESSIONS = 64

_REDIRECT_TEMPLATE = """<!doctype html>
<html lang="en"><meta charset="utf-8"><title>Pagegate</title>
<meta http-equiv="refresh" content="0; url={url}">
<p><a href="{url}">Open Pagegate</a></p>
"""


class PageLinks:
    def __init__(self, directory: Path, lifetime_seconds: float = LINK_LIFETIME_SECONDS) -> None:
        self.port = 0  # Set once the host listens.
        self._directory = directory
        self._lifetime_seconds = lifetime_seconds
        self._unused_links: dict[str, Path | None] = {}  # Maps the hash of a secret to its redirect file.
        self._session_hashes: deque[str] = deque(maxlen=MAX_SESSIONS)
        self.remove_redirect_files()  # A killed host leaves its files behind.

    def create_link(self, redirect_file: Path | None = None) -> str:
        """Return a one-time URL. `redirect_file` is deleted when the link is used or expires."""
        secret = generate_secret()
        secret_hash = _hash_secret(secret)
        self._unused_links[secret_hash] = redirect_file
        asyncio.get_running_loop().call_later(self._lifetime_seconds, self._invalidate_link, secret_hash)
        # A fragment is never sent to a server, and unlike a cookie it is not shared with other ports.
        return f"http://127.0.0.1:{self.port}{INDEX_PATH}#link={secret}"

    def create_redirect_file(self) -> str:
        """Return the URL of a private file that redirects to a new link.

        Any user can read a browser's command line, so the link itself must not be an argument.
        """
        redirect_file = self._directory / f"open-{secrets.token_hex(4)}.html"
        try:
            write_atomically(redirect_file, _REDIRECT_TEMPLATE.format(url=self.create_link(redirect_file)).encode())
        except OSError as error:
            raise SetupError(f"{redirect_file} could not be saved: {error.strerror}.") from None
        return redirect_file.as_uri()

    def authenticate(self, secret: str) -> str | None:
        """Exchange a one-time secret for a session token, or validate an existing token. Return None if unknown."""
        secret_hash = _hash_secret(secret)
        if secret_hash in self._unused_links:
            self._invalidate_link(secret_hash)
            session_token = generate_secret()
            self._session_hashes.append(_hash_secret(session_token))
            return session_token
        return secret if secret_hash in self._session_hashes else None

    def remove_redirect_files(self) -> None:
        for redirect_file in self._directory.glob("open-*.html"):
            _remove_file(redirect_file)

    def _invalidate_link(self, secret_hash: str) -> None:
        if redirect_file := self._unused_links.pop(secret_hash, None):
            _remove_file(redirect_file)


def _hash_secret(secret: str) -> str:
    """Only hashes are compared, which prevents a timing attack on the secret."""
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def _remove_file(path: Path) -> None:
    with suppress(OSError):  # On Windows the browser may hold the file open. Its link is invalid anyway.
        path.unlink()
