"""Finds, starts and stops Chromium, together with its Playwright driver and its proxy."""

import asyncio
import importlib
import logging
import os
import shutil
from collections.abc import Sequence
from contextlib import AsyncExitStack, suppress
from pathlib import Path

lazy from playwright.async_api import Browser, BrowserContext, ProxySettings, async_playwright

from pagegate.browser.headless.profile import LaunchOptions, create_temporary_profile
from pagegate.browser.proxy import RenderProxy
from pagegate.consent.provider import PolicyProvider
from pagegate.core.errors import Failure
from pagegate.install.browsers import BRAVE, CHROME, CHROMIUM, EDGE, list_default_executables
from pagegate.install.browsers import Browser as SupportedBrowser
from pagegate.install.platform import Platform

log = logging.getLogger(__name__)

START_TIMEOUT_SECONDS = 45
CONTEXT_TIMEOUT_SECONDS = 10  # A browser that takes longer to create an empty context is hung.
CLOSE_TIMEOUT_SECONDS = 5  # Then the driver is stopped, which kills the browser.

_BROWSERS_BY_PREFERENCE = (CHROMIUM, CHROME, EDGE, BRAVE)
_NO_PROXY_BYPASS = "<-loopback>"
_DISABLED_FEATURES = (
    # These two start a process for the address bar of every new page.
    *("WebUIOmniboxPopup", "WebUIOmniboxAimPopup"),
    *("AutofillServerCommunication", "MediaRouter", "NetworkTimeServiceQuerying", "OptimizationHints", "Translate"),
    "WebRtcHideLocalIpsWithMdns",  # It announces hostnames on the local network.
    "LocalNetworkAccessChecks",  # The policy decides this, and no user could respond to Chromium's dialog.
    # This list replaces Playwright's, so it repeats the entries that Playwright needs.
    *("HttpsUpgrades", "HttpsFirstBalancedModeAutoEnable", "PaintHolding", "AvoidCorsURLLoaderRestartOnRedirect"),
    *("AvoidUnnecessaryBeforeUnloadCheckSync", "DestroyProfileOnBrowserClose", "msForceBrowserSignIn"),
)
_FLAGS = (
    f"--proxy-bypass-list={_NO_PROXY_BYPASS}",
    "--disable-quic",
    "--webrtc-ip-handling-policy=disable_non_proxied_udp",
    # All frames of a page then share its process, so one DevTools session intercepts all of their requests.
    # Site isolation protects a user's logins from other sites, and this profile has none.
    "--disable-site-isolation-trials",
    f"--disable-features={','.join(_DISABLED_FEATURES)}",
)
# With the second, one page that calls `pushState` in a loop stalls the whole browser.
_IGNORED_PLAYWRIGHT_FLAGS = ("--disable-popup-blocking", "--disable-ipc-flooding-protection")


class ChromiumProcess:
    def __init__(self, policy: PolicyProvider, options: LaunchOptions) -> None:
        self.options = options
        self.proxy = RenderProxy(policy)
        self.context_count = 0
        self.has_failed = False
        self._exit_stack = AsyncExitStack()
        self._start_task = asyncio.create_task(self._start())

    async def open_context(self, user_agent: str | None = None) -> BrowserContext:
        browser = await asyncio.shield(self._start_task)  # If this read is cancelled, the next one needs the browser.
        # A context's proxy overrides an enterprise policy or a wrapper script's flags. A command line flag does not.
        proxy: ProxySettings = {"server": self.proxy.url, "bypass": _NO_PROXY_BYPASS}
        try:
            async with asyncio.timeout(CONTEXT_TIMEOUT_SECONDS):
                return await browser.new_context(accept_downloads=False, proxy=proxy, user_agent=user_agent)
        except Exception:
            self.has_failed = True  # Immediately, so that queued reads start a new browser.
            raise

    async def close(self) -> None:
        with suppress(Exception):  # The browser may have crashed, or failed to start.
            browser = await self._start_task
            await asyncio.wait_for(browser.close(), CLOSE_TIMEOUT_SECONDS)
        await self._exit_stack.aclose()

    async def _start(self) -> Browser:
        try:
            browser = await asyncio.wait_for(self._launch(), START_TIMEOUT_SECONDS)
        except Exception as error:
            self.has_failed = True
            if isinstance(error, Failure):
                raise
            executable = self.options.executable
            reason = str(error) or f"no response within {START_TIMEOUT_SECONDS} seconds"
            log.warning("%s could not be started: %s", executable, reason)
            message = f"{executable.name} could not be started. Pagegate's log has the reason."
            raise Failure("browser_unavailable", message) from None
        browser.on("disconnected", lambda _: setattr(self, "has_failed", True))
        return browser

    async def _launch(self) -> Browser:
        await self.proxy.start()
        self._exit_stack.callback(self.proxy.close)
        profile = self._exit_stack.enter_context(create_temporary_profile(self.options))
        # Resolving the lazy import on the event loop would block it.
        await asyncio.to_thread(importlib.import_module, "playwright.async_api")
        playwright = await self._exit_stack.enter_async_context(async_playwright())
        context = await playwright.chromium.launch_persistent_context(
            profile.directory,
            artifacts_dir=profile.artifacts_dir,
            env=dict(profile.environment),
            executable_path=self.options.executable,
            args=[f"--proxy-server={self.proxy.url}", f"--host-resolver-rules={self.proxy.resolver_rules}", *_FLAGS],
            ignore_default_args=_IGNORED_PLAYWRIGHT_FLAGS,
            chromium_sandbox=not (hasattr(os, "geteuid") and os.geteuid() == 0),  # The sandbox does not run as root.
            accept_downloads=False,
            timeout=0,
        )
        assert context.browser
        return context.browser


def find_chromium(configured_path: Path | None, preferred_name: str | None = None) -> Path | None:
    """Look only at `configured_path` if it is set. Otherwise try the browser named `preferred_name` first."""
    preferred = [
        browser for browser in _BROWSERS_BY_PREFERENCE if preferred_name in (browser.name, browser.macos_app_name)
    ]
    if configured_path:
        candidates: list[str | Path] = [configured_path]
    else:
        candidates = [*_list_executables(preferred), *_list_executables(_BROWSERS_BY_PREFERENCE)]
    return next((Path(path) for path in map(shutil.which, map(str, candidates)) if path), None)


def _list_executables(browsers: Sequence[SupportedBrowser]) -> list[str | Path]:
    # A host that a browser or a desktop application started has a minimal PATH.
    default_paths = (path for browser in browsers for path in list_default_executables(browser, Platform.detect()))
    return [*(command for browser in browsers for command in browser.commands), *default_paths]
