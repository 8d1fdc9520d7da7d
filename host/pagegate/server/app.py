"""Construct the host's services, listen on loopback, and route each connection by its path."""

import asyncio
import json
import logging
import os
import signal
from collections.abc import Callable
from contextlib import suppress

from websockets.asyncio.server import Server, ServerConnection, serve

from pagegate.browser.extension.registry import ExtensionRegistry
from pagegate.browser.headless.renderer import HeadlessRenderer
from pagegate.client.connection import BROWSER_PATH, OWNER_PATH
from pagegate.consent.owner_api import OwnerApi
from pagegate.consent.services import ConsentServices
from pagegate.core.errors import SetupError
from pagegate.doctor.self_test import SelfTest
from pagegate.fetch.http import HttpClient
from pagegate.pipeline.cache import SnapshotStore
from pagegate.pipeline.jobs import warm_up
from pagegate.pipeline.loader import Loader
from pagegate.pipeline.reader import Reader
from pagegate.server.auth import PAGE_PATH, HandshakeValidator, get_request_path, parse_caller
from pagegate.server.mcp import serve_agent
from pagegate.server.owner import serve_owner, serve_page
from pagegate.server.page_launcher import run_page_launcher
from pagegate.server.page_links import PageLinks
from pagegate.system import paths
from pagegate.system.files import write_atomically
from pagegate.system.runtime import release_memory
from pagegate.tools.context import ToolServices
from pagegate.tools.registry import ToolRegistry
from pagegate.version import __version__
from pagegate.workers.pool import WorkerPool

log = logging.getLogger(__name__)

MAX_MESSAGE_BYTES = 1 << 20
MAX_BROWSER_MESSAGE_BYTES = 64 << 20  # The largest native message that a browser sends.
SHUTDOWN_TIMEOUT_SECONDS = 3


class Host:
    def __init__(self) -> None:
        self.consent = ConsentServices(paths.get_config_file(), paths.get_state_dir())
        self.workers = WorkerPool(warm_up, on_idle=release_memory)
        self.extensions = ExtensionRegistry(self.consent)
        self.owner_api = OwnerApi(self.consent, self.extensions.list_browsers)
        self.headless = HeadlessRenderer(self.consent.policy, self.extensions.get_serving_name)
        http = HttpClient()
        loader = Loader(self.consent.policy, http, self.workers, self.extensions, self.headless)
        self.self_test = SelfTest(self.consent, self.workers, loader, self.extensions, self.headless)
        self.tools = ToolRegistry(ToolServices(self.consent, http, self.workers, Reader(loader), SnapshotStore()))
        self.handshake_validator = HandshakeValidator()
        self.page_links = PageLinks(paths.get_state_dir())
        self._stop_requested = asyncio.Event()

    async def run(self, on_listening: Callable[[], None]) -> None:
        server = await self._start_server(self.consent.policy.config.load().port)
        port = next(iter(server.sockets)).getsockname()[1]
        self.consent.policy.own_ports.add(port)
        self.page_links.port = port
        launcher_task = asyncio.create_task(
            run_page_launcher(self.consent.approvals, self.consent.notifier, self.owner_api, self.page_links)
        )
        self.workers.spawn_workers()
        for signal_number in (signal.SIGINT, signal.SIGTERM):
            with suppress(NotImplementedError):  # Windows.
                asyncio.get_running_loop().add_signal_handler(signal_number, self._stop_requested.set)
        try:
            write_atomically(paths.get_host_file(), json.dumps({"pid": os.getpid(), "port": port}).encode())
            log.info("Pagegate %s is listening on port %d", __version__, port)
            on_listening()
            await self._stop_requested.wait()
        finally:
            paths.get_host_file().unlink(missing_ok=True)
            launcher_task.cancel()
            self.page_links.remove_redirect_files()
            server.close()
            with suppress(TimeoutError):
                await asyncio.wait_for(server.wait_closed(), SHUTDOWN_TIMEOUT_SECONDS)
            await asyncio.gather(self.workers.close(), self.headless.close())

    async def _start_server(self, port: int) -> Server:
        try:
            return await serve(
                self._route_connection,
                "127.0.0.1",
                port,
                process_request=self.handshake_validator.process_request,
                compression=None,  # On loopback it only costs CPU time.
                ping_interval=None,  # The OS reports a dead loopback peer, and pings would wake an idle host.
                max_size=MAX_MESSAGE_BYTES,
                close_timeout=1,
                backlog=512,
                server_header=None,
            )
        except OSError as error:
            cause = os.strerror(error.errno or 0).lower()
            raise SetupError(
                f"Port {port} cannot be used: {cause}. Set another port in {paths.get_config_file()}."
            ) from None

    async def _route_connection(self, socket: ServerConnection) -> None:
        assert socket.request
        path = get_request_path(socket.request)
        if path == BROWSER_PATH:
            socket.protocol.max_message_size = MAX_BROWSER_MESSAGE_BYTES
            await self.extensions.attach(socket, self.owner_api)
        elif path == OWNER_PATH:
            await serve_owner(socket, self.owner_api, self.page_links, self.self_test)
        elif path == PAGE_PATH:
            await serve_page(socket, self.owner_api, self.page_links)
        else:
            await serve_agent(socket, parse_caller(socket.request), self.tools)
