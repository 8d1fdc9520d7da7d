"""Authenticate each connection during the WebSocket handshake.

The agent token allows tool calls. Only the owner token allows responding to approval requests and changing rules.
"""

import hmac
import secrets
import sys
from http import HTTPStatus
from pathlib import Path
from typing import get_args
from urllib.parse import parse_qs

from websockets.asyncio.server import ServerConnection
from websockets.http11 import Request, Response

from pagegate.client.connection import AGENT_PATH, BROWSER_PATH, OWNER_PATH, read_token
from pagegate.config.settings import TOOL_NAMES
from pagegate.server.page_files import PageFiles
from pagegate.system import paths
from pagegate.system.files import write_atomically
from pagegate.tools.context import Caller, Role

PAGE_PATH = "/page/socket"
SECRET_PREFIX = "pagegate_"  # `redact` recognizes secrets by this prefix.
MIN_TOKEN_LENGTH = 32


class HandshakeValidator:
    def __init__(self) -> None:
        agent_token, owner_token = BearerToken(paths.get_token_file()), BearerToken(paths.get_owner_token_file())
        self._tokens_by_path = {AGENT_PATH: agent_token, OWNER_PATH: owner_token, BROWSER_PATH: owner_token}
        self._page_files = PageFiles()

    def process_request(self, socket: ServerConnection, request: Request) -> Response | None:
        """Return an error response or a static file, or None to continue the handshake."""
        port = socket.local_address[1]
        authority = ", ".join(request.headers.get_all("Host")).lower()
        if authority not in (f"127.0.0.1:{port}", f"localhost:{port}"):  # Prevents DNS rebinding.
            return socket.respond(HTTPStatus.FORBIDDEN, "The Host header must be 127.0.0.1:PORT or localhost:PORT.\n")
        path, origins, own_origin = get_request_path(request), request.headers.get_all("Origin"), f"http://{authority}"
        if path in self._page_files and origins in ([], [own_origin]):
            return self._page_files.build_response(path, authority)
        if path == PAGE_PATH:  # A web page cannot set WebSocket headers, so it sends its secret in the first frame.
            if origins != [own_origin]:
                return socket.respond(HTTPStatus.FORBIDDEN, "Only the confirmation page may connect to this path.\n")
            return None
        if origins:
            return socket.respond(HTTPStatus.FORBIDDEN, "Web pages may not connect. Omit the Origin header.\n")
        token = self._tokens_by_path.get(path)
        if token is None:
            return socket.respond(HTTPStatus.NOT_FOUND, "Not found.\n")
        if not token.matches_header(", ".join(request.headers.get_all("Authorization"))):
            return socket.respond(HTTPStatus.UNAUTHORIZED, "Send the token as Authorization: Bearer <token>.\n")
        try:
            parse_caller(request)
        except ValueError as error:
            return socket.respond(HTTPStatus.BAD_REQUEST, f"{error}\n")
        return None


class BearerToken:
    def __init__(self, token_file: Path) -> None:
        """Reuse the stored token, so that agents' settings stay valid, unless it is corrupt or others can read it."""
        self._secret = read_token(token_file).encode() if _is_private_file(token_file) else b""
        if len(self._secret) < MIN_TOKEN_LENGTH:
            self._secret = generate_secret().encode()
            token_file.unlink(missing_ok=True)
            write_atomically(token_file, self._secret + b"\n")

    def matches_header(self, authorization: str) -> bool:
        scheme, _, token = authorization.partition(" ")
        return scheme.lower() == "bearer" and hmac.compare_digest(token.strip().encode(errors="replace"), self._secret)


def generate_secret() -> str:
    return SECRET_PREFIX + secrets.token_urlsafe(32)


def get_request_path(request: Request) -> str:
    return request.path.partition("?")[0]


def parse_caller(request: Request) -> Caller:
    """Raise ValueError for an unknown query parameter or value, so that a typo cannot disable a restriction."""
    query = parse_qs(request.path.partition("?")[2], keep_blank_values=True)
    if unknown_parameters := query.keys() - {"role", "tools"}:
        raise ValueError(f"Unknown query parameter {unknown_parameters.pop()!r}; expected role or tools.")
    roles = query.get("role", ["main"])
    if unknown_roles := set(roles) - set(get_args(Role)):
        raise ValueError(f"Unknown role {unknown_roles.pop()!r}; expected main or subagent.")
    tool_sets = [{name.strip() for name in value.split(",") if name.strip()} for value in query.get("tools", [])]
    if unknown_tools := set[str]().union(*tool_sets) - set(TOOL_NAMES):
        raise ValueError(f"Unknown tool {unknown_tools.pop()!r} in tools.")
    # If a parameter is repeated, every restriction applies.
    allowed_tools = frozenset(set.intersection(*tool_sets)) if tool_sets else None
    return Caller("subagent" if "subagent" in roles else "main", allowed_tools)


def _is_private_file(path: Path) -> bool:
    return path.exists() and (sys.platform == "win32" or not path.stat().st_mode & 0o077)
