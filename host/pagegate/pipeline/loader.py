"""Loads one page, bypassing the cache: by HTTP first, and in a browser if the page needs rendering."""

import logging
from collections.abc import Awaitable, Callable
from dataclasses import replace
from functools import partial
from http import HTTPStatus
from typing import Protocol

from pagegate.config.settings import RenderingMode
from pagegate.consent.authorizer import Authorizer
from pagegate.consent.provider import PolicyProvider
from pagegate.core.document import Document
from pagegate.core.errors import Failure
from pagegate.core.urls import Url, parse_redirect
from pagegate.fetch.http import ACCEPT_HTML_FIRST, ACCEPT_MARKDOWN_FIRST, HttpClient, HttpSession
from pagegate.fetch.response import Response
from pagegate.pipeline.jobs import convert_page
from pagegate.pipeline.models import LoadedPage, Request
from pagegate.workers.pool import WorkerPool

log = logging.getLogger(__name__)

BOT_WALL_STATUSES = frozenset({403, 429, 503})
# Renderer errors after which the HTTP response is returned. A decision of the policy must never be among them.
HTTP_FALLBACK_CODES = frozenset({"browser_unavailable", "network", "tls", "timeout", "busy"})


class Renderer(Protocol):
    @property
    def is_available(self) -> bool: ...

    async def read(self, url: Url, authorizer: Authorizer, render: bool) -> Response: ...


class Loader:
    def __init__(
        self, policy: PolicyProvider, http: HttpClient, workers: WorkerPool, extension: Renderer, headless: Renderer
    ) -> None:
        self._http = http
        self._policy = policy
        self._workers = workers
        self._extension = extension
        self._renderers = (extension, headless)
        self._has_logged_missing_browser = False

    def get_rendering_mode(self) -> RenderingMode:
        """Return the configured rendering mode, or "disabled" if no renderer is available."""
        mode = self._policy.get_rendering_mode()
        if mode == "disabled" or any(renderer.is_available for renderer in self._renderers):
            return mode
        if not self._has_logged_missing_browser:
            self._has_logged_missing_browser = True
            log.warning("No browser can render pages. Load the extension (see `pagegate install`) or install Chromium.")
        return "disabled"

    async def load(self, request: Request, authorizer: Authorizer, mode: RenderingMode) -> LoadedPage:
        should_render = _resolve_render_option(request.render_js, mode)
        if request.signed_in:
            page = await self._load_signed_in(request, authorizer, should_render)
        else:
            page = await self._load_anonymous(request, authorizer, should_render)
        _raise_for_status(page)
        if request.render_js and mode == "disabled":
            page.notes += ("Rendering is disabled or no browser is available, so scripts were not run.",)
        if page.document.incomplete_reason and not page.is_rendered:
            can_render = mode != "disabled" and "render_js" in request.supported_arguments and not page.is_degraded
            page.notes += (_format_incomplete_note(page.document, can_render),)
        elif not page.document.markdown:
            page.notes += ("The page has no visible text.",)
        return page

    async def _load_anonymous(self, request: Request, authorizer: Authorizer, should_render: bool | None) -> LoadedPage:
        http_page = None if should_render else await self._load_by_http(request, authorizer)
        if http_page and not (should_render is None and _needs_rendering(http_page)):
            return http_page
        fallback_reason = "No browser is available."
        for renderer in (renderer for renderer in self._renderers if renderer.is_available):
            try:
                rendered_page = await self._render_page(request, authorizer, renderer)
            except Failure as failure:
                if failure.code not in HTTP_FALLBACK_CODES:
                    raise
                fallback_reason = failure.message
                if failure.code == "browser_unavailable":
                    log.info("%s could not render a page: %s", type(renderer).__name__, failure.message)
                    continue
            else:
                if not (regression := _describe_regression(http_page, rendered_page)):
                    return rendered_page
                fallback_reason = regression
            break
        http_page = http_page or await self._load_by_http(request, authorizer)
        if "html" not in http_page.headers.get("content-type", "html"):
            return http_page
        notes = (*http_page.notes, f"Scripts were not run. {fallback_reason}")
        return replace(http_page, notes=notes, is_degraded=True)

    async def _load_signed_in(self, request: Request, authorizer: Authorizer, should_render: bool | None) -> LoadedPage:
        if not self._extension.is_available:
            message = "A signed-in read needs the extension, and no browser is connected."
            raise Failure("browser_unavailable", message, "Ask the user to open their browser with the extension.")
        if not should_render:
            page = await self._follow_refreshes(
                request, authorizer, lambda url: self._extension.read(url, authorizer, False)
            )
            if should_render is False or not _needs_rendering(page):
                return page
        return await self._render_page(request, authorizer, self._extension)

    async def _load_by_http(self, request: Request, authorizer: Authorizer) -> LoadedPage:
        accept = ACCEPT_MARKDOWN_FIRST if request.output_format in ("main", "fenced") else ACCEPT_HTML_FIRST
        headers = {"Accept": accept} | dict(request.headers)
        session = HttpSession(self._http, authorizer, headers, partial(check_scheme, request, authorizer))
        return await self._follow_refreshes(request, authorizer, session.get)

    async def _follow_refreshes(
        self, request: Request, authorizer: Authorizer, fetch_url: Callable[[Url], Awaitable[Response]]
    ) -> LoadedPage:
        authorizer.start_attempt()
        url = request.url
        while True:
            page = await self._convert_response(request, authorizer, await fetch_url(url))
            if not (page.document.refresh_url and page.is_success):
                return page
            url = parse_redirect(page.document.refresh_url, page.final_url)

    async def _render_page(self, request: Request, authorizer: Authorizer, renderer: Renderer) -> LoadedPage:
        authorizer.start_attempt()
        return await self._convert_response(request, authorizer, await renderer.read(request.url, authorizer, True))

    async def _convert_response(self, request: Request, authorizer: Authorizer, response: Response) -> LoadedPage:
        url = response.url.href
        content_type, refresh_header = response.headers.get("content-type", ""), response.headers.get("refresh", "")
        try:
            converted = await self._workers.run(
                convert_page,
                response.body,
                content_type,
                url,
                request.output_format,
                refresh_header,
                response.is_rendered,
            )
        except Failure as failure:
            if response.status < 300 or failure.code != "unsupported_type":
                raise
            # For an error response, the caller reports the status rather than the content type.
            converted = await self._workers.run(convert_page, b"", "text/plain", url, "text")
        full_page_option = "full_page: true" if "full_page" in request.supported_arguments else None
        return LoadedPage(
            request,
            response.url,
            response.status,
            response.headers,
            converted,
            response.via,
            response.is_rendered,
            routes=tuple(authorizer.routes),
            notes=(*response.notes, *converted.document.get_notes(full_page_option)),
            frame_origins=response.frame_origins,
            is_degraded=bool(response.notes),
        )


def check_scheme(request: Request, authorizer: Authorizer, url: Url) -> None:
    if request.https_only and url.scheme != "https" and url.endpoint not in authorizer.get_rules().local_hosts:
        authorizer.check_url(url)  # A denial takes precedence.
        raise Failure("invalid_url", f"This tool reads only https URLs, not {url.origin}.", "Use the https URL.")


def _resolve_render_option(render_js: bool | None, mode: RenderingMode) -> bool | None:
    """Return whether to render, or None if the HTTP response decides."""
    if mode == "disabled":
        return False
    if render_js is None and mode != "auto":
        return mode == "default"
    return render_js


def _needs_rendering(page: LoadedPage) -> bool:
    if page.is_rendered:
        return False
    if page.is_success:
        return page.document.incomplete_reason is not None
    return page.status in BOT_WALL_STATUSES and page.document.incomplete_reason == "bot_wall"


def _describe_regression(http_page: LoadedPage | None, rendered_page: LoadedPage) -> str | None:
    """Return why `rendered_page` is worse than `http_page`, or None if it is not."""
    if not (http_page and http_page.is_success):
        return None
    if http_page.document.markdown and not rendered_page.document.markdown:
        return "The rendered page has no text."
    if not rendered_page.is_success:
        return f"The server responded to the browser with status {rendered_page.status}."
    return None


def _raise_for_status(page: LoadedPage) -> None:
    request, hostname, status = page.request, page.final_url.hostname, page.status
    if "signed_in" in request.supported_arguments and (
        status == 401 or (page.document.is_login_wall and status in (200, 403))
    ):
        if not request.signed_in:
            raise Failure("sign_in_required", f"{hostname} requires a sign-in for this page.")
        sign_in_suggestion = "Ask the user to sign in, with Open to sign in on Pagegate's page, then call again."
        raise Failure("sign_in_required", f"The user is not signed in to {hostname}.", sign_in_suggestion)
    if page.is_success or (request.https_only and page.routes[-1].is_local):
        return
    phrase = f" ({HTTPStatus(status).phrase})" if status in HTTPStatus else ""
    bot_wall_note = " The page is a bot check." if page.document.incomplete_reason == "bot_wall" else ""
    retry_after = page.headers.get("retry-after", "")
    suggestion = f"Wait {retry_after[:6]} seconds before you call again." if retry_after.isdecimal() else None
    if status == 429 or status >= 500:
        suggestion = suggestion or "Try again later, or use another source."
    raise Failure("http_status", f"{hostname} responded with status {status}{phrase}.{bot_wall_note}", suggestion)


def _format_incomplete_note(document: Document, can_render: bool) -> str:
    if document.incomplete_reason == "bot_wall":
        cause = "it is a bot check"
    else:
        cause = f"it is rendered in the browser by {document.framework or 'scripts'}"
    note = f"This page looks incomplete: {cause}."
    return f"{note} Call again with render_js: true." if can_render else note
