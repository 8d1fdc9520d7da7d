"""Open the confirmation page in a browser when an approval request arrives and no interface displays it."""

import logging
import os
import subprocess
import sys
import threading
import time
from collections.abc import Collection, Set
from contextlib import suppress
from pathlib import PurePath
lazy import asyncio

from pagegate.core.errors import SetupError

# Lazy, because `pagegate ui` needs only `open_in_browser`.
lazy from pagegate.consent.approvals import ApprovalQueue
lazy from pagegate.consent.notifier import ChangeNotifier
lazy from pagegate.consent.owner_api import Interface, OwnerApi
lazy from pagegate.server.page_links import LINK_LIFETIME_SECONDS, PageLinks

log = logging.getLogger(__name__)

type RequestKey = tuple[str, float]  # A request's ID and expiry. The expiry changes when an agent repeats its call.

CLOSE_COOLDOWN_SECONDS = 60  # The cooldown after the user closes the page with requests pending.
MIN_CHECK_INTERVAL_SECONDS = 0.2  # A busy host's state changes far more often than this.
LAUNCH_TIMEOUT_SECONDS = 5  # Some launchers run until the browser exits, so one that is still running has succeeded.
TEXT_BROWSERS = frozenset({"browsh", "carbonyl", "elinks", "links", "links2", "lynx", "w3m", "www-browser"})

# Runs in a subprocess, because `webbrowser` reads the environment, blocks, and lets the browser inherit its stdio.
_LAUNCH_SCRIPT = "import sys, webbrowser; sys.exit(not webbrowser.open(sys.argv[1]))"


class LaunchThrottle:
    """Limits launches, so that a flood of requests or a broken browser does not open many windows."""

    def __init__(self) -> None:
        self.cooldown_deadline = 0.0
        self._shown_requests: Set[RequestKey] = frozenset()
        self._page_had_requests: bool | None = None  # None while no page is open.

    def should_launch(self, requests: Set[RequestKey], watchers: Collection[Interface], now: float) -> bool:
        """Record the current state, and return True if the page should be opened now."""
        if "page" in watchers:
            self._page_had_requests = bool(requests)
        elif self._page_had_requests is not None:
            self.cooldown_deadline = now + CLOSE_COOLDOWN_SECONDS if self._page_had_requests and requests else now
            self._page_had_requests = None
        should_launch = not watchers and now >= self.cooldown_deadline and not requests <= self._shown_requests
        if should_launch:
            self.cooldown_deadline = now + LINK_LIFETIME_SECONDS  # The page can still connect until its link expires.
        if should_launch or watchers:
            self._shown_requests = requests
        return should_launch


async def run_page_launcher(
    approvals: ApprovalQueue, notifier: ChangeNotifier, owner_api: OwnerApi, links: PageLinks
) -> None:
    """Run until cancelled."""
    throttle = LaunchThrottle()
    with notifier.subscribe() as changed:
        while True:
            changed.clear()
            requests = {(request.id, request.expires) for request in approvals.requests.values()}
            if throttle.should_launch(requests, owner_api.watchers, time.monotonic()):
                await _launch_page(links)
            await asyncio.sleep(MIN_CHECK_INTERVAL_SECONDS)
            cooldown_seconds = throttle.cooldown_deadline - time.monotonic()
            with suppress(TimeoutError):
                await asyncio.wait_for(changed.wait(), cooldown_seconds if requests and cooldown_seconds > 0 else None)


def open_in_browser(url: str) -> bool:
    """Return False if no browser was found. Blocks for up to LAUNCH_TIMEOUT_SECONDS."""
    environment = dict(os.environ)
    environment.pop("TERM", None)  # If TERM is set, `webbrowser` falls back to text-mode browsers.
    if browser_commands := environment.get("BROWSER"):
        environment["BROWSER"] = os.pathsep.join(filter(_is_graphical_browser, browser_commands.split(os.pathsep)))
    try:
        launcher = subprocess.Popen(
            [sys.executable, "-I", "-c", _LAUNCH_SCRIPT, url],
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
    except OSError:
        return False
    reaper_thread = threading.Thread(target=launcher.wait, daemon=True)
    reaper_thread.start()
    reaper_thread.join(LAUNCH_TIMEOUT_SECONDS)
    return not launcher.returncode


async def _launch_page(links: PageLinks) -> None:
    try:
        if not await asyncio.to_thread(open_in_browser, links.create_redirect_file()):
            log.info("An approval request is pending, but no browser was found to show it. Run `pagegate approve`.")
    except SetupError as error:
        log.error("The confirmation page could not be opened: %s", error)


def _is_graphical_browser(command: str) -> bool:
    return PurePath(command.strip().partition(" ")[0]).name not in TEXT_BROWSERS
