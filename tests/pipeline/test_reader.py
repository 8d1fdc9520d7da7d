"""Reuse of loaded pages, with a fake renderer. Nothing is requested or resolved."""

import asyncio
from dataclasses import replace

import pytest

from pagegate.core.errors import Failure
from pagegate.core.urls import parse_url
from pagegate.fetch.http import HttpClient
from pagegate.fetch.response import Response
from pagegate.pipeline.loader import Loader
from pagegate.pipeline.models import Request
from pagegate.pipeline.reader import Reader, recheck_page
from pagegate.policy.rules import Route
from support.consent import create_authorizer, create_consent

REQUEST = Request(parse_url("https://page.example/"), "full", render_js=True)
FRAME_ORIGIN = parse_url("https://frame.example")
CONFIG = '[policy]\nallowed_hosts = ["page.example"]\n'


class FakeRenderer:
    """Includes the frame if it is allowed when the render starts. The render ends when `released` is set."""

    is_available = True

    def __init__(self):
        self.frame_origin = FRAME_ORIGIN
        self.render_count = 0
        self.started, self.released = asyncio.Event(), asyncio.Event()
        self.released.set()

    async def read(self, url, authorizer, render):
        self.render_count += 1
        authorizer.routes.append(Route(url, ()))
        has_frame = authorizer.context.signed_in or authorizer.is_allowed_without_approval(self.frame_origin)
        self.started.set()
        await self.released.wait()
        body, frame_origins = (b"page with frame", (self.frame_origin,)) if has_frame else (b"page", ())
        return Response(url, 200, {"content-type": "text/plain"}, body, "extension", True, (), frame_origins)


class InlineWorkerPool:
    async def run(self, function, *arguments):
        return function(*arguments)


@pytest.fixture
def consent(tmp_path):
    consent = create_consent(tmp_path, CONFIG)
    consent.grants.add_grant("frame.example", None)
    return consent


@pytest.fixture
def renderer():
    return FakeRenderer()


@pytest.fixture
def reader(consent, renderer):
    return Reader(Loader(consent.policy, HttpClient(), InlineWorkerPool(), renderer, renderer))


def read_with_follower(consent, renderer, reader, before_join):
    """Return the text that a second read gets when it joins the running load of a first read."""

    async def run_scenario():
        renderer.released.clear()
        leader = asyncio.create_task(reader.read(REQUEST, create_authorizer(consent)))
        await renderer.started.wait()
        before_join()
        follower = asyncio.create_task(reader.read(REQUEST, create_authorizer(consent)))
        await asyncio.sleep(0)
        renderer.released.set()
        await leader
        page, _ = await follower
        return page.document.markdown

    return asyncio.run(run_scenario())


def test_shared_load_is_reused_while_its_frame_is_allowed(consent, renderer, reader):
    assert read_with_follower(consent, renderer, reader, lambda: None) == "page with frame"
    assert renderer.render_count == 1


def test_shared_load_is_not_reused_after_frame_grant_revocation(consent, renderer, reader):
    text = read_with_follower(consent, renderer, reader, lambda: consent.grants.revoke_grant("frame.example", None))
    assert (text, renderer.render_count) == ("page", 2)


def test_cache_misses_after_frame_grant_revocation(consent, reader):
    async def read_text():
        page, is_cached = await reader.read(REQUEST, create_authorizer(consent))
        return page.document.markdown, is_cached

    async def run_scenario():
        assert [await read_text(), await read_text()] == [("page with frame", False), ("page with frame", True)]
        consent.grants.revoke_grant("frame.example", None)
        assert [await read_text(), await read_text()] == [("page", False), ("page", True)]

    asyncio.run(run_scenario())


def test_snapshot_with_a_frame_from_its_own_origin_needs_no_grant(consent, renderer, reader):
    renderer.frame_origin = parse_url(REQUEST.url.origin)
    page, _ = asyncio.run(reader.read(REQUEST, create_authorizer(consent)))
    consent.policy.config.path.write_text("")
    recheck_page(page, create_authorizer(consent))
    assert page.frame_origins and page.is_reusable_for(REQUEST.url)


def test_signed_in_snapshot_is_refused_only_if_its_frame_is_denied(consent, reader):
    context = replace(create_authorizer(consent).context, signed_in=True)
    page, _ = asyncio.run(reader.read(replace(REQUEST, signed_in=True), consent.create_authorizer(context)))
    consent.grants.revoke_grant("frame.example", None)
    recheck_page(page, consent.create_authorizer(context))
    consent.policy.config.path.write_text(CONFIG + 'denied_hosts = ["frame.example"]')
    with pytest.raises(Failure, match=r"frame from frame\.example") as raised:
        recheck_page(page, consent.create_authorizer(context))
    assert raised.value.code == "host_denied"
