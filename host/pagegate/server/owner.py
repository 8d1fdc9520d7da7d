"""Serve the owner API to the CLI and to the loopback confirmation page."""

import asyncio
from typing import Any

from websockets.asyncio.server import ServerConnection
from websockets.exceptions import ConnectionClosed

from pagegate.consent.owner_api import OwnerApi
from pagegate.doctor.self_test import SelfTest
from pagegate.server.page_links import PageLinks
from pagegate.system.rpc import RpcPeer

AUTHENTICATION_TIMEOUT_SECONDS = 10
UNAUTHORIZED_CLOSE_CODE = (
    4401  # A close code, because a browser hides the HTTP status of a failed handshake from the page.
)


async def serve_owner(socket: ServerConnection, owner_api: OwnerApi, links: PageLinks, self_test: SelfTest) -> None:
    """Serve the CLI, which has the owner token and therefore more methods than the page."""
    peer = RpcPeer(socket)

    async def handle_call(method: str, params: dict[str, Any]) -> Any:
        match method:
            case "watch":  # Runs until the socket closes.
                return await owner_api.watch_state("terminal", peer.notify)
            case "status":
                return owner_api.get_status()
            case "page_link":
                return links.create_link()
            case "page_file":
                return links.create_redirect_file()
            case "self_test":
                return await self_test.run(params)
        return await owner_api.handle_call("terminal", method, params)

    await peer.serve(handle_call)


async def serve_page(socket: ServerConnection, owner_api: OwnerApi, links: PageLinks) -> None:
    """Serve the confirmation page, whose first frame is a one-time secret or a session token."""
    try:
        secret = await asyncio.wait_for(socket.recv(), AUTHENTICATION_TIMEOUT_SECONDS)
    except TimeoutError, ConnectionClosed:
        return
    session_token = links.authenticate(secret) if isinstance(secret, str) else None
    if session_token is None:
        await socket.close(UNAUTHORIZED_CLOSE_CODE, "The link was already used or has expired.")
        return
    peer = RpcPeer(socket)
    await peer.notify("authenticated", {"credential": session_token})
    watch_task = asyncio.create_task(owner_api.watch_state("page", peer.notify))
    try:
        await peer.serve(lambda method, params: owner_api.handle_call("page", method, params))
    finally:
        watch_task.cancel()
