"""The self_test method of the host: read one loopback page under temporary rules, leaving the user's unchanged."""

import time
from typing import Annotated, Any

from pydantic import BaseModel, Field, ValidationError

from pagegate.consent.authorizer import Authorizer
from pagegate.consent.context import ReadContext
from pagegate.consent.services import ConsentServices
from pagegate.core.errors import Failure
from pagegate.core.urls import Url, parse_url
from pagegate.doctor.sample_page import get_sample_url
from pagegate.fetch.response import Via
from pagegate.pipeline.jobs import convert_page
from pagegate.pipeline.loader import Loader, Renderer
from pagegate.pipeline.models import Request
from pagegate.workers.pool import WorkerPool

TIMEOUT_SECONDS = 50


class _SelfTestParams(BaseModel):
    port: Annotated[int, Field(gt=0, le=65535)]
    nonce: Annotated[str, Field(min_length=16)]
    via: Via


class SelfTest:
    def __init__(
        self, consent: ConsentServices, workers: WorkerPool, loader: Loader, extension: Renderer, headless: Renderer
    ) -> None:
        self._consent = consent
        self._workers = workers
        self._loader = loader
        self._renderers = {"extension": extension, "headless": headless}

    async def run(self, raw_params: dict[str, Any]) -> bool:
        """Whether the page's Markdown contains `nonce`. The text is not returned, so this cannot read other pages."""
        try:
            params = _SelfTestParams.model_validate(raw_params)
        except ValidationError as error:
            raise Failure("invalid_arguments", f"Invalid parameters for self_test: {error}") from None
        url = parse_url(get_sample_url(params.port))
        limits = self._consent.policy.get_settings().limits["web_retrieve"]
        deadline = time.monotonic() + TIMEOUT_SECONDS
        context = ReadContext("Self-test", "web_retrieve", limits, deadline, only_endpoint=url.endpoint)
        authorizer = self._consent.create_authorizer(context)
        async with authorizer.deadline.enforce("The sample page"):
            await authorizer.approve_url(url)
            return params.nonce in await self._read_markdown(url, authorizer, params.via)

    async def _read_markdown(self, url: Url, authorizer: Authorizer, via: Via) -> str:
        if via == "http":
            return (await self._loader.load(Request(url), authorizer, "disabled")).document.markdown
        # Bypass the loader, whose fallback to the next renderer would mask a failure of this one.
        renderer = self._renderers[via]
        if not renderer.is_available:
            raise Failure("browser_unavailable", f"The renderer {via!r} is not available.")
        response = await renderer.read(url, authorizer, True)
        page = await self._workers.run(convert_page, response.body, response.headers["content-type"], url.href, "main")
        return page.document.markdown
