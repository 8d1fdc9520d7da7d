"""The connection between browsers and the host, and recovery when a process ends."""

import json
import os
import shutil
import signal
import threading

import pytest

from pagegate.system.paths import get_extension_dir
from support.browsers import Chromium
from support.host import POLICY, Host, wait_until
from support.pages import ExtensionReader, make_script_page
from support.processes import list_processes
from support.site import make_article

pytestmark = [pytest.mark.browser, pytest.mark.xdist_group("connection")]


@pytest.fixture(scope="module")
def _module_browser(tmp_path_factory):
    with Host(tmp_path_factory.mktemp("home"), POLICY) as host, Chromium(host) as browser:
        yield browser


@pytest.fixture
def chromium(_module_browser):
    wait_until(lambda: _module_browser.get_state()["connection"]["connected"])
    return _module_browser


@pytest.fixture
def stalled_url(site):
    """A page that stays open in its tab, waiting for data."""
    released = threading.Event()
    site.add("/stall", lambda _: released.wait(120) and make_article("At last"))
    yield site.add("/", make_script_page("history.pushState(0, '', '/pushed'); await fetch('/stall')", filled=False))
    released.set()


def start_signed_in_read(browser, agent, site, url):
    call_id = ExtensionReader(agent).start_read(url, signed_in=True)
    browser.respond("once")
    wait_until(lambda: "/stall" in site.paths)
    return call_id


def assert_recovered(browser, site, expected_tab_count):
    browser.get_state()  # Restarts a stopped background script.
    browser.wait_for_cleanup()  # Until then, it may not have noticed the disconnection.
    wait_until(lambda: browser.get_state()["connection"]["connected"], 60)
    assert len(browser.list_tabs()) == expected_tab_count and browser.list_history() == set()
    with browser.host.agent() as agent:
        assert "Again" in ExtensionReader(agent).read_text(site.add("/again", make_article("Again")))
    browser.wait_for_cleanup()


def test_extension_recovers_from_host_crash(chromium, site, stalled_url):
    expected_tab_count, crashed_pid = len(chromium.list_tabs()), chromium.host.pid
    with chromium.host.agent() as agent:
        start_signed_in_read(chromium, agent, site, stalled_url)
        os.kill(crashed_pid, signal.SIGKILL)
    wait_until(lambda: chromium.host.get_status().get("pid") not in (None, crashed_pid), 60)
    assert_recovered(chromium, site, expected_tab_count)


def test_extension_recovers_from_relay_crash(chromium, site, stalled_url):
    expected_tab_count = len(chromium.list_tabs())
    with chromium.host.agent() as agent:
        call_id = start_signed_in_read(chromium, agent, site, stalled_url)
        [relay] = list_processes(chromium.host, "pagegate.client.relay")
        relay.kill()
        assert agent.finish_read(call_id)["code"] == "browser_unavailable"
    assert_recovered(chromium, site, expected_tab_count)


def test_relay_does_not_restart_a_stopped_host(chromium, site):
    expected_tab_count = len(chromium.list_tabs())
    chromium.host.run("stop")
    wait_until(lambda: "pagegate start" in (chromium.get_state()["connection"]["error"] or ""))
    assert chromium.get_state().keys() == {"connection", "grants", "incognito_blocker", "requests"}
    assert not (chromium.host.home / "host.json").exists()
    chromium.host.run("start")
    assert_recovered(chromium, site, expected_tab_count)


def test_restarted_background_script_removes_stale_resources(chromium, site, stalled_url):
    expected_tab_count = len(chromium.list_tabs())
    with chromium.host.agent() as agent:
        call_id = start_signed_in_read(chromium, agent, site, stalled_url)
        chromium.stop_background_script()
        assert agent.finish_read(call_id)["code"] == "browser_unavailable"
    assert_recovered(chromium, site, expected_tab_count)


def test_chosen_browser_serves_until_it_quits(chromium, site, stalled_url):
    host = chromium.host
    with Chromium(host) as second_browser, host.agent() as agent, host.owner() as owner:
        assert [(entry["id"], entry["serving"]) for entry in host.get_status()["browsers"]] == [
            (chromium.id, True),
            (second_browser.id, False),
        ]
        owner.call("configure", browser=second_browser.id)
        wait_until(lambda: [entry["serving"] for entry in chromium.get_state()["browsers"]] == [False, True])

        call_id = ExtensionReader(agent).start_read(stalled_url, signed_in=True)
        response = chromium.call_owner_api(
            "respond", id=chromium.wait_for_request()["id"], response="always", shown_count=1
        )
        assert "only in the browser" in response["error"]["message"]
        assert "signed_in" not in [grant["key"] for grant in chromium.get_state()["grants"]]
        second_browser.respond("once")
        wait_until(lambda: "/stall" in site.paths)
        second_browser.kill()
        assert agent.finish_read(call_id)["code"] == "browser_unavailable"
        assert "Again" in ExtensionReader(agent).read_text(site.add("/again", make_article("Again")))


def test_extension_of_another_version_does_not_serve(chromium, tmp_path):
    extension_copy = shutil.copytree(get_extension_dir(), tmp_path / "extension")
    (extension_copy / "manifest.json").write_text(
        json.dumps(json.loads((extension_copy / "manifest.json").read_text()) | {"version": "0.0.1"})
    )
    with Chromium(chromium.host, extension=extension_copy) as outdated, chromium.host.owner() as owner:
        owner.call("configure", browser=outdated.id)
        entry = chromium.host.get_status()["browsers"][-1]
        assert not entry["serving"] and "0.0.1" in entry["error"]
        assert wait_until(lambda: outdated.get_state()["connection"]["error"]) == entry["error"]
