"""The confirmation page's config edits run in a thread. These tests block that thread until they release it."""

import asyncio
import threading

import pytest

from pagegate.config import editor
from pagegate.consent.owner_api import OwnerApi
from pagegate.core.urls import parse_url
from support.consent import create_authorizer, create_consent


class BlockedWriter:
    def __init__(self, add_rule):
        self.started, self.released = threading.Event(), threading.Event()
        self._add_rule = add_rule

    def __call__(self, path, rule):
        self.started.set()
        assert self.released.wait(30)
        self._add_rule(path, rule)

    async def wait_until_started(self):
        assert await asyncio.to_thread(self.started.wait, 30)


@pytest.fixture
def writer(monkeypatch):
    monkeypatch.setattr(editor, "add_rule", writer := BlockedWriter(editor.add_rule))
    return writer


@pytest.fixture
def consent(tmp_path):
    return create_consent(tmp_path, '[policy]\nallowed_hosts = ["allowed.example"]\n')


@pytest.fixture
def owner_api(consent):
    return OwnerApi(consent, list)


async def start_approval(consent, url):
    task = asyncio.create_task(create_authorizer(consent).approve_url(parse_url(url)))
    await asyncio.sleep(0)
    return task


def start_call(owner_api, method, **params):
    return asyncio.create_task(owner_api.handle_call("page", method, params))


async def start_always_response(consent, owner_api, writer):
    [request_id] = consent.approvals.requests
    task = start_call(owner_api, "respond", id=request_id, response="always", shown_count=1)
    await writer.wait_until_started()
    return task


def test_other_reads_are_authorized_during_a_config_write(consent, owner_api, writer):
    async def run_scenario():
        approval = await start_approval(consent, "https://unlisted.example/")
        response = await start_always_response(consent, owner_api, writer)
        await create_authorizer(consent).approve_url(parse_url("https://allowed.example/"))
        assert len((await owner_api.handle_call("page", "state", {}))["requests"]) == 1
        assert not approval.done() and not response.done()
        writer.released.set()
        await asyncio.gather(approval, response)

    asyncio.run(run_scenario())


def test_url_queued_during_the_write_is_covered_by_the_rule(consent, owner_api, writer):
    async def run_scenario():
        first_approval = await start_approval(consent, "https://unlisted.example/first")
        response = await start_always_response(consent, owner_api, writer)
        second_approval = await start_approval(consent, "https://unlisted.example/second")
        writer.released.set()
        await asyncio.gather(first_approval, second_approval, response)

    asyncio.run(run_scenario())
    assert consent.approvals.requests == {}


def test_response_is_applied_after_its_caller_disconnects(consent, owner_api, writer):
    async def run_scenario():
        approval = await start_approval(consent, "https://unlisted.example/")
        (await start_always_response(consent, owner_api, writer)).cancel()
        writer.released.set()
        await approval

    asyncio.run(run_scenario())
    assert "user, page: always" in [entry["by"] for entry in consent.activity.recent_entries]


def test_change_is_announced_after_its_caller_disconnects(consent, owner_api, writer):
    async def run_scenario():
        with consent.notifier.subscribe() as changed:
            call = start_call(owner_api, "allow_local", endpoint="localhost:3000")
            await writer.wait_until_started()
            call.cancel()
            writer.released.set()
            await asyncio.wait_for(changed.wait(), 30)

    asyncio.run(run_scenario())


def test_revocation_waits_for_an_earlier_write(consent, owner_api, writer):
    async def run_scenario():
        addition = start_call(owner_api, "allow_local", endpoint="localhost:3000")
        await writer.wait_until_started()
        revocation = start_call(owner_api, "revoke", key="local_hosts", host="localhost:3000")
        await asyncio.wait([revocation], timeout=0.2)  # Lets an unordered revocation finish first.
        writer.released.set()
        await asyncio.gather(addition, revocation)

    asyncio.run(run_scenario())
    assert consent.policy.get_rules("web_retrieve").local_hosts == set()
