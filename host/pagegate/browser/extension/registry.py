"""The browsers that are attached through the extension, and which of them serves reads."""

import asyncio
import itertools
import logging
import secrets
from dataclasses import dataclass
from typing import Any
from weakref import WeakKeyDictionary

from websockets.asyncio.server import ServerConnection

from pagegate.browser.extension.read import ExtensionRead
from pagegate.browser.headless.process import find_chromium
from pagegate.browser.proxy import RenderProxy
from pagegate.consent.authorizer import Authorizer
from pagegate.consent.owner_api import OwnerApi
from pagegate.consent.services import ConsentServices
from pagegate.core.errors import Failure, SetupError
from pagegate.core.urls import Url
from pagegate.fetch.http import ACCEPT_MARKDOWN_FIRST
from pagegate.fetch.response import Response
from pagegate.policy.addresses import LOCAL_DOMAINS
from pagegate.system.rpc import RpcPeer
from pagegate.version import __version__

log = logging.getLogger(__name__)

MAX_LABEL_LENGTH = 80
INCOGNITO_BLOCKERS = ("not_allowed", "proxy_controlled", "user_window")


@dataclass(eq=False)
class AttachedBrowser:
    peer: RpcPeer
    id: str = ""
    name: str = ""
    version: str = ""
    incognito_blocker: str | None = None
    state_watcher: asyncio.Task[None] | None = None

    @property
    def version_error(self) -> str | None:
        if self.version == __version__:
            return None
        return (
            f"The extension in {self.name} is version {self.version}, but the host is {__version__}. "
            "Reload the extension on the browser's extensions page, and run `pagegate stop` and `pagegate start`."
        )


class ExtensionRegistry:
    def __init__(self, consent: ConsentServices) -> None:
        self._consent = consent
        self._proxy = RenderProxy(consent.policy)
        self._browsers: list[AttachedBrowser] = []
        self._reads: dict[tuple[AttachedBrowser, int], ExtensionRead] = {}
        self._read_ids = itertools.count(1)
        self._tickets: WeakKeyDictionary[Authorizer, str] = WeakKeyDictionary()

    @property
    def is_available(self) -> bool:
        return self._find_serving_browser() is not None

    def get_serving_name(self) -> str | None:
        browser = self._find_serving_browser()
        return browser.name if browser else None

    def list_browsers(self) -> list[dict[str, Any]]:
        serving = self._find_serving_browser()
        return [
            {
                "id": browser.id,
                "name": browser.name,
                "version": browser.version,
                "serving": browser is serving,
                "error": browser.version_error,
                "incognito_blocker": browser.incognito_blocker,
            }
            for browser in self._browsers
        ]

    async def attach(self, socket: ServerConnection, owner_api: OwnerApi) -> None:
        """Serve one relay until it closes."""
        await self._proxy.start()
        browser = AttachedBrowser(RpcPeer(socket))
        try:
            await browser.peer.serve(lambda method, params: self._handle_call(browser, owner_api, method, params))
        finally:
            if browser.state_watcher:
                browser.state_watcher.cancel()
            if browser in self._browsers:
                self._browsers.remove(browser)
                self._consent.notifier.notify()

    async def read(self, url: Url, authorizer: Authorizer, render: bool) -> Response:
        browser, read_id, policy = self._find_serving_browser(), next(self._read_ids), self._consent.policy
        if browser is None:
            raise Failure("browser_unavailable", "No browser is attached.")
        read = self._reads[browser, read_id] = ExtensionRead(url, authorizer, self._proxy)
        request = {
            "read_id": read_id,
            "ticket": self._tickets.setdefault(authorizer, secrets.token_hex(16)),
            "url": str(url),
            "agent": authorizer.context.agent,
            "signed_in": authorizer.context.signed_in,
            "render": render,
            "may_render": policy.get_rendering_mode() != "disabled",
            "has_fallback": render and find_chromium(policy.get_settings().chromium_path) is not None,
            "max_bytes": authorizer.limits.max_content_length,
            "proxy_port": self._proxy.port,
            "accept": ACCEPT_MARKDOWN_FIRST,
            "local_domains": LOCAL_DOMAINS,
        }
        try:
            return await read.wait_for_response(browser.peer.call("read", request))
        finally:
            del self._reads[browser, read_id]

    def _find_serving_browser(self) -> AttachedBrowser | None:
        """The one that the user chose, or else the one that has been attached longest."""
        usable = [browser for browser in self._browsers if not browser.version_error]
        chosen = [browser for browser in usable if browser.id == self._consent.grants.state.browser]
        return next(iter(chosen + usable), None)

    async def _handle_call(
        self, browser: AttachedBrowser, owner_api: OwnerApi, method: str, params: dict[str, Any]
    ) -> Any:
        if method == "hello":
            return self._register(browser, owner_api, params)
        if not browser.state_watcher:
            raise SetupError(browser.version_error if browser in self._browsers else "The first call must be hello.")
        if "read_id" in params:
            if read := self._reads.get((browser, params.pop("read_id"))):
                return await read.handle_call(method, params)
            raise Failure("browser_unavailable", "That read has ended.")
        if method == "respond" and params.get("response") != "deny" and browser is not self._find_serving_browser():
            request = self._consent.approvals.requests.get(str(params.get("id")))
            if request and request.first_access.identity != "anonymous":
                raise Failure("invalid_arguments", "A signed-in read can be approved only in the browser that does it.")
        return await owner_api.handle_call("extension", method, params)

    def _register(self, browser: AttachedBrowser, owner_api: OwnerApi, params: dict[str, Any]) -> dict[str, str]:
        """The extension repeats `hello` when its `incognito_blocker` changes."""
        if browser not in self._browsers:
            labels = (str(params.get(key))[:MAX_LABEL_LENGTH] for key in ("id", "name", "version"))
            browser.id, browser.name, browser.version = labels
            self._browsers.append(browser)
        blocker = params.get("incognito_blocker")
        browser.incognito_blocker = blocker if blocker in INCOGNITO_BLOCKERS else None
        self._consent.notifier.notify()
        if browser.version_error:
            log.warning("%s", browser.version_error)
            raise SetupError(browser.version_error)
        if not browser.state_watcher:
            browser.state_watcher = asyncio.create_task(owner_api.watch_state("extension", browser.peer.notify))
        return {"version": __version__}
