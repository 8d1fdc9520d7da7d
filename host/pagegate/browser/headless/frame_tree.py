"""The documents and pending requests of a headless page, from DevTools events, which the page cannot forge."""

import asyncio
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace

from pagegate.browser.headless.cdp import CdpObject, CdpSession
from pagegate.browser.headless.interceptor import HTML_TYPES, RequestInterceptor, create_not_html_error
from pagegate.core.errors import Failure, create_too_large_error
from pagegate.fetch.response import Response

SRCDOC_URL = "about:srcdoc"
_BLANK_URL = "about:blank"
_TRACKED_RESOURCE_TYPES = ("Script", "Document", "Stylesheet")  # The content script cannot observe these requests.


class EmptyErrorResponse(Exception):
    """An error status without a document. Chromium displays its own error page, which must not be returned."""

    def __init__(self, response: Response) -> None:
        self.response = response


@dataclass(frozen=True, eq=False)
class FrameDocument:
    frame_id: str
    parent_frame_id: str | None
    url: str
    response: Response | None  # Only in the main frame.
    context_id: str | None = None  # Its execution context. No later document has the same ID.
    has_error_status: bool = False


class FrameTree:
    def __init__(self, cdp: CdpSession, interceptor: RequestInterceptor, max_html_bytes: int) -> None:
        self.aborted_navigation_count = 0  # Main frame navigations that ended without a new document.
        self.pending_request_ids: set[str] = set()
        self.last_load_time = 0.0
        self._cdp = cdp
        self._interceptor = interceptor
        self._max_html_bytes = max_html_bytes
        self._navigation_id: str | None = None  # The request and loader ID of the pending main frame navigation.
        self._byte_counts = Counter[str]()
        self._documents: dict[str, FrameDocument] = {}  # By frame ID.
        self._changed = asyncio.Event()

    async def start(self) -> None:
        cdp = self._cdp
        cdp.add_handler("Page.frameNavigated", self._handle_commit)
        cdp.add_handler("Page.frameDetached", self._handle_detach)
        cdp.add_handler("Runtime.executionContextCreated", self._handle_new_context)
        cdp.add_handler("Network.requestWillBeSent", self._handle_request_start)
        cdp.add_handler("Network.dataReceived", self._handle_data)
        cdp.add_handler("Network.loadingFinished", self._handle_request_end)
        cdp.add_handler("Network.loadingFailed", self._handle_request_end)
        await asyncio.gather(cdp.send("Page.enable"), cdp.send("Runtime.enable"))

    @property
    def main_document(self) -> FrameDocument | None:
        """None during a navigation."""
        document = self._documents.get(self._cdp.main_frame_id)
        return document if document and document.response and document.context_id and not self._navigation_id else None

    def list_readable_children(self, parent: FrameDocument, include_srcdoc: bool = False) -> list[FrameDocument]:
        """The content script inlines a `srcdoc` frame, so `include_srcdoc` is needed only for a sandboxed one."""
        return [
            document
            for document in self._documents.values()
            if document.parent_frame_id == parent.frame_id
            and document.context_id
            and not document.has_error_status
            and (include_srcdoc if document.url == SRCDOC_URL else self._interceptor.is_frame_readable(document.url))
        ]

    async def wait_until(self, condition: Callable[[], object]) -> None:
        while not condition():
            self._changed.clear()
            await self._changed.wait()

    async def wait_for_requests(self) -> None:
        await self.wait_until(lambda: not self.pending_request_ids)

    async def _handle_commit(self, event: CdpObject) -> None:
        frame, response = event["frame"], None
        frame_id, loader_id = frame["id"], frame["loaderId"]
        if frame_id == self._cdp.main_frame_id:
            response = self._interceptor.hop_responses.get(loader_id)
            if response is None or "unreachableUrl" in frame:
                raise Failure("browser_unavailable", "The browser loaded a page without an authorized request.")
            if frame["mimeType"] not in HTML_TYPES:
                raise create_not_html_error()
            self._documents.clear()
            self.pending_request_ids.clear()
            if self._navigation_id == loader_id:
                self._navigation_id = None
        # A frame's first document reuses the about:blank window if its parent has accessed it. No context is reported.
        previous = self._documents.get(frame_id)
        context_id = previous.context_id if previous and previous.url == _BLANK_URL else None
        has_error_status = loader_id in self._interceptor.error_loader_ids
        self._documents[frame_id] = FrameDocument(
            frame_id, frame.get("parentId"), frame["url"], response, context_id, has_error_status
        )

    async def _handle_detach(self, event: CdpObject) -> None:
        if event["reason"] == "swap" and event["frameId"] != self._cdp.main_frame_id:
            message = "The browser is configured to isolate frames, so their requests cannot be intercepted."
            raise Failure("browser_unavailable", message)
        self._documents.pop(event["frameId"], None)

    async def _handle_new_context(self, event: CdpObject) -> None:
        details = event["context"].get("auxData", {})
        if details.get("isDefault"):
            frame_id = details["frameId"]
            document = self._documents.get(frame_id) or FrameDocument(frame_id, None, _BLANK_URL, None)
            self._documents[frame_id] = replace(document, context_id=event["context"]["uniqueId"])
            self._changed.set()

    async def _handle_request_start(self, event: CdpObject) -> None:
        if event.get("type") not in _TRACKED_RESOURCE_TYPES or not event["loaderId"]:  # A worker has no loader.
            return
        is_main_frame = event.get("frameId") == self._cdp.main_frame_id
        if is_main_frame and event["type"] == "Document":
            self._navigation_id = event["requestId"]
        elif is_main_frame or self._interceptor.is_frame_readable(event["documentURL"]):  # Do not wait for an ad.
            self.pending_request_ids.add(event["requestId"])

    async def _handle_data(self, event: CdpObject) -> None:
        request_id = event["requestId"]
        self._byte_counts[request_id] += event["dataLength"]
        if request_id in self._interceptor.hop_responses and self._byte_counts[request_id] > self._max_html_bytes:
            raise create_too_large_error(self._interceptor.last_hop_url.hostname, self._max_html_bytes)

    async def _handle_request_end(self, event: CdpObject) -> None:
        request_id, error_text = event["requestId"], event.get("errorText")
        if request_id in self.pending_request_ids:
            self.pending_request_ids.discard(request_id)
            self.last_load_time = time.monotonic()
        response = self._interceptor.hop_responses.get(request_id)
        is_navigation = request_id == self._navigation_id
        if error_text and error_text != "net::ERR_ABORTED" and (is_navigation or response):
            raise self._create_navigation_error(error_text, response)
        if error_text and is_navigation:
            self._navigation_id = None
            self.aborted_navigation_count += 1
        self._changed.set()

    def _create_navigation_error(self, error_text: str, response: Response | None) -> Exception:
        if response and response.status >= 400:
            return EmptyErrorResponse(response)
        endpoint, error_name = self._interceptor.last_hop_url.endpoint, error_text.removeprefix("net::")
        if error_name.startswith(("ERR_CERT", "ERR_SSL", "ERR_BAD_SSL")):
            return Failure("tls", f"The browser rejected the TLS connection to {endpoint} ({error_name}).")
        return Failure("network", f"The browser's connection to {endpoint} failed ({error_name}).")
