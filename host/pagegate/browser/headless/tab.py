"""Renders one headless page with the extension's content script: navigate, wait until it is idle, serialize it."""

import asyncio
import json
import time
from contextlib import suppress
from functools import cache
from typing import Any, NotRequired, TypedDict

from pagegate.browser.frames import SerializedFrame, build_rendered_response
from pagegate.browser.headless.cdp import CdpError, CdpSession
from pagegate.browser.headless.frame_tree import SRCDOC_URL, FrameDocument, FrameTree
from pagegate.browser.headless.interceptor import HopTracker, RequestInterceptor, ResourceQuota, create_not_html_error
from pagegate.browser.routes import RouteTable
from pagegate.core.errors import Failure, create_too_large_error
from pagegate.core.urls import Url, parse_redirect
from pagegate.fetch.response import Response
from pagegate.policy.rules import Route
from pagegate.system import paths

DEADLINE_MARGIN_SECONDS = 2.5  # The time to stop, serialize and convert a page that is not idle.
SUBRESOURCE_TIMEOUT_SECONDS = 5  # For scripts and frames that are still loading when the page is idle.
SCRIPT_START_SECONDS = 0.05  # A script that loaded this recently may not have run yet.
POLL_INTERVAL_SECONDS = 0.05

# In a document that is sandboxed without scripts, the content script has no timers either. Null means "retry".
_WAIT_FOR_IDLE = """matchMedia('(scripting: none)').matches
    ? (document.readyState === 'complete' ? {isIdle: true} : null) : __pagegate.waitForIdle(%s)"""


class Redirect(TypedDict):
    url: str
    isPost: bool


class IdleResult(TypedDict):
    """See extension/content/types.d.ts."""

    isIdle: bool
    isTooLarge: NotRequired[bool]
    redirect: NotRequired[Redirect]


@cache
def load_content_script() -> str:
    content_dir = paths.get_extension_dir() / "content"
    filenames = json.loads((content_dir / "files.json").read_text())["MAIN"]
    sources = [(content_dir / filename).read_text("utf-8") for filename in filenames]
    return "\n".join(["globalThis.pagegateMode = 'intercept';", *sources])


class Tab:
    def __init__(
        self, cdp: CdpSession, routes: RouteTable, quota: ResourceQuota, hops: HopTracker, route: Route
    ) -> None:
        self._cdp = cdp
        self._quota = quota
        self._hops = hops
        self._authorizer = hops.authorizer
        self._url = route.url
        self._max_length = hops.authorizer.limits.max_content_length
        self._interceptor = RequestInterceptor(cdp, routes, quota, hops, route)
        self._frames = FrameTree(cdp, self._interceptor, self._max_length)

    async def render_page(self) -> Response:
        await self._interceptor.start()
        await self._frames.start()
        await self._cdp.send("Page.addScriptToEvaluateOnNewDocument", source=load_content_script())
        capture_task = self._cdp.create_task(self._capture_when_idle())
        quota_task = self._cdp.create_task(self._wait_for_exceeded_quota())
        race = self._cdp.create_task(asyncio.wait([capture_task, quota_task], return_when=asyncio.FIRST_COMPLETED))
        await self._hops.wait_before_deadline(race, min(DEADLINE_MARGIN_SECONDS, self._authorizer.limits.timeout / 3))
        if capture_task.done():
            return capture_task.result()
        capture_task.cancel()
        return await self._stop_and_capture()

    async def _wait_for_exceeded_quota(self) -> None:
        await self._quota.exceeded.wait()
        await self._frames.wait_until(lambda: self._frames.main_document)  # A redirect may be awaiting approval.

    async def _capture_when_idle(self) -> Response:
        if not await self._navigate(self._url):
            raise create_not_html_error()
        while True:
            await self._frames.wait_until(lambda: self._frames.main_document)
            document = self._frames.main_document
            if document is None:
                continue
            try:
                is_idle = await self._wait_for_page_idle(document)
                if self._frames.main_document is document:
                    response = await self._capture_page(document, is_idle)
                    if self._frames.main_document is document:
                        return response
            except CdpError:
                await self._cdp.send("Page.getFrameTree")  # Any navigation is reported before this returns.
                if self._frames.main_document is document:
                    raise

    async def _stop_and_capture(self) -> Response:
        document = self._frames.main_document
        if document is None:
            hostname = self._interceptor.last_hop_url.hostname
            raise Failure("timeout", f"{hostname} did not respond to the browser before the deadline.")
        # These two commands interrupt a script in an infinite loop.
        await self._cdp.send("Emulation.setScriptExecutionDisabled", value=True)
        terminate_task = self._cdp.create_task(self._cdp.try_send("Runtime.terminateExecution"))
        # If no script is running, the next one is terminated, and that must not be the serializer.
        while not terminate_task.done():
            await self._cdp.try_send("Runtime.evaluate", expression="0")
        return await self._capture_page(document, is_idle=False)

    async def _navigate(self, url: Url, referrer: str = "") -> bool:
        """Return False if the response was a download or empty, so that the current document stays."""
        result = await self._cdp.send("Page.navigate", url=str(url), referrer=referrer)
        if "loaderId" not in result:  # Chromium treats the current URL with a fragment as a same-document navigation.
            await self._cdp.send("Page.reload")
        return result.get("errorText") != "net::ERR_ABORTED"

    async def _wait_for_page_idle(self, document: FrameDocument) -> bool:
        """Return whether the main `document`, its scripts and its frames all became idle."""
        assert document.response
        frames, refresh_header = self._frames, document.response.headers.get("refresh")
        subresource_deadline = None
        while True:
            timeout = self._authorizer.deadline.get_remaining()
            result = await self._wait_for_document_idle(document, timeout, refresh_header)
            if redirect := result.get("redirect"):
                url = parse_redirect(redirect["url"], document.response.url)
                await self._follow_redirect(document, url, redirect["isPost"])
                return False  # If `document` stays, it was not observed until idle.
            if not frames.pending_request_ids and time.monotonic() - frames.last_load_time >= SCRIPT_START_SECONDS:
                return await self._wait_for_children_idle(document) and result["isIdle"]
            subresource_deadline = subresource_deadline or time.monotonic() + SUBRESOURCE_TIMEOUT_SECONDS
            if (remaining_seconds := subresource_deadline - time.monotonic()) <= 0:
                return False
            with suppress(TimeoutError):
                await asyncio.wait_for(frames.wait_for_requests(), remaining_seconds)

    async def _follow_redirect(self, document: FrameDocument, url: Url, is_post: bool) -> None:
        """Repeat a navigation that the content script canceled. The interceptor authorizes it like any other hop."""
        frames, aborted_count = self._frames, self._frames.aborted_navigation_count
        if is_post:
            await self._evaluate(document, f"__pagegate.submitForm({json.dumps(str(url))})")
        else:
            await self._navigate(url, document.url)
        await frames.wait_until(
            lambda: frames.main_document not in (document, None) or frames.aborted_navigation_count > aborted_count
        )

    async def _wait_for_document_idle(
        self, document: FrameDocument, timeout: float, refresh_header: str | None = None
    ) -> IdleResult:
        options = {"timeoutMs": timeout * 1000, "maxTextLength": self._max_length}
        expression = _WAIT_FOR_IDLE % json.dumps(
            options | ({"refreshHeader": refresh_header} if refresh_header else {})
        )
        while (value := await self._evaluate(document, expression)) is None:
            await asyncio.sleep(POLL_INTERVAL_SECONDS)
        result: IdleResult = value
        if result.get("isTooLarge"):
            raise self._create_too_large_error()
        return result

    async def _wait_for_children_idle(self, parent: FrameDocument) -> bool:
        """If a frame navigates meanwhile, its new document is awaited too."""
        is_idle_by_document: dict[FrameDocument, bool] = {}

        async def wait_for_child(child: FrameDocument) -> None:
            is_idle_by_document[child] = False
            with suppress(CdpError):
                result = await self._wait_for_document_idle(child, SUBRESOURCE_TIMEOUT_SECONDS)
                is_idle_by_document[child] = await self._wait_for_children_idle(child) and result["isIdle"]
            await self._frames.wait_for_requests()

        def list_new_children() -> list[FrameDocument]:
            return [child for child in self._frames.list_readable_children(parent) if child not in is_idle_by_document]

        with suppress(TimeoutError):
            async with asyncio.timeout(SUBRESOURCE_TIMEOUT_SECONDS):
                while children := list_new_children():
                    await asyncio.gather(*map(wait_for_child, children))
        return all(map(is_idle_by_document.get, self._frames.list_readable_children(parent)))

    async def _capture_page(self, document: FrameDocument, is_idle: bool) -> Response:
        assert document.response
        frame, _ = await self._serialize_frame(document, self._max_length)
        is_idle = is_idle and not self._quota.exceeded.is_set()
        notes = tuple(self._interceptor.notes)
        return build_rendered_response(document.response, frame, is_idle, self._authorizer, notes)

    async def _serialize_frame(self, document: FrameDocument, max_length: int) -> tuple[SerializedFrame, int]:
        """Also return what remains of `max_length`, which a page and all of its frames share."""
        # The length is checked in the page, so that oversized HTML never reaches the host.
        check_length = f"(frame) => frame.html.length > {max_length} ? null : frame"
        is_child_frame = json.dumps(document.parent_frame_id is not None)
        expression = f"({check_length})(__pagegate.serialize({is_child_frame}))"
        frame: SerializedFrame | None = await self._evaluate(document, expression)
        if frame is None:
            raise self._create_too_large_error()
        remaining_length = max_length - len(frame["html"])
        frame["children"] = []
        has_sandboxed_srcdoc = any(placeholder["src"] == SRCDOC_URL for placeholder in frame["frames"])
        for child_document in self._frames.list_readable_children(document, include_srcdoc=has_sandboxed_srcdoc):
            with suppress(CdpError):
                child, remaining_length = await self._serialize_frame(child_document, remaining_length)
                frame["children"].append(child)
        return frame, remaining_length

    async def _evaluate(self, document: FrameDocument, expression: str) -> Any:
        # Playwright's `evaluate` counts as a user gesture, which would let the page open windows.
        response = await self._cdp.send(
            "Runtime.evaluate",
            expression=expression,
            uniqueContextId=document.context_id,
            awaitPromise=True,
            returnByValue=True,
        )
        if "exceptionDetails" in response:
            raise CdpError("The content script threw an exception.")
        return response["result"].get("value")

    def _create_too_large_error(self) -> Failure:
        return create_too_large_error(self._interceptor.last_hop_url.hostname, self._max_length)
