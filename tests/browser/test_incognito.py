"""Chromium's incognito session is never shared with the user, and anonymous reads go headless without it."""

import json
import os
import signal
import threading
from contextlib import contextmanager

import pytest

from support.browsers import Chromium
from support.host import POLICY, Host, wait_until
from support.pages import ExtensionReader, make_script_page
from support.site import Response, make_article, without_favicon

pytestmark = [pytest.mark.browser, pytest.mark.xdist_group("incognito")]

NO_HEADLESS = 'chromium_path = "/missing/chromium"\n'
SHOW_STATE = "show(`found ${document.cookie} ${localStorage.key(0)}.`)"


@pytest.fixture(scope="module")
def _module_browser(tmp_path_factory):
    with Host(tmp_path_factory.mktemp("home"), POLICY) as host, Chromium(host) as browser:
        yield browser


@pytest.fixture
def browser(_module_browser):
    wait_until(lambda: _module_browser.get_state()["connection"]["connected"])
    _module_browser.host.configure(POLICY)
    yield _module_browser
    for tab in _module_browser.list_incognito_tabs():
        _module_browser.evaluate_in_extension(f"chrome.tabs.remove({tab['id']}).catch(() => {{}})")


@contextmanager
def start_stalled_read(browser, site):
    """Yield the reader and call ID of a page that has set a cookie and waits for /stall."""
    script = "document.cookie = 'page=STORED'; await fetch('/stall'); show('Finished '.repeat(40))"
    with browser.host.agent() as agent:
        reader = ExtensionReader(agent)
        call_id = reader.start_read(site.add("/slow", make_script_page(script, filled=False)))
        wait_until(lambda: "/stall" in site.paths)
        yield reader, call_id


def get_blocker(browser):
    [entry] = [entry for entry in browser.host.get_status()["browsers"] if entry["id"] == browser.id]
    return entry["incognito_blocker"]


def wait_for_idle_tab(browser):
    """The extension has no permission for about:blank, so that tab has no `url`."""
    wait_until(lambda: [tab.get("url") for tab in browser.list_incognito_tabs()] == [None])


def assert_user_window_is_direct(browser, private_site):
    """The proxy would refuse `private_site`."""
    with browser.open_incognito(private_site.add("/", make_article("Reached"))) as page:
        wait_until(lambda: browser.get_incognito_proxy_mode() != "fixed_servers")
        assert "Reached" in page.evaluate("(await fetch('/')).text()")
        assert browser.evaluate_in_extension("chrome.cookies.getAll({storeId: '1'})") == []


def test_read_uses_one_minimized_incognito_window(browser, site, release_stalled):
    with start_stalled_read(browser, site):
        [tab] = browser.list_incognito_tabs()
        window = browser.evaluate_in_extension(f"chrome.windows.get({tab['windowId']})")
        assert (tab["url"], tab["mutedInfo"]["muted"], window["state"]) == (site.base + "/slow", True, "minimized")


def test_regular_profile_keeps_its_settings_during_a_read(browser, site, release_stalled):
    settings = "[chrome.proxy.settings, ...Object.values(chrome.privacy.network)]"
    with start_stalled_read(browser, site):
        states = browser.evaluate_in_extension(f"Promise.all({settings}.map((setting) => setting.get({{}})))")
        assert {state["levelOfControl"] for state in states} == {"controllable_by_this_extension"}


def test_idle_window_closes(browser, reader, site):
    reader.read_text(site.add("/", make_article("Tide")))
    wait_for_idle_tab(browser)
    wait_until(lambda: not browser.list_incognito_tabs())
    assert "incognito tab" not in browser.evaluate_in_extension("chrome.storage.local.get()")


def test_read_goes_headless_while_user_has_incognito_window(browser, reader, site):
    login = without_favicon(make_script_page("localStorage.SECRET = 1", Set_Cookie="a=SECRET"))
    with browser.open_incognito(site.add("/login", login)) as user_page:
        wait_until(lambda: get_blocker(browser) == "user_window")
        page = reader.read_page(site.add("/", make_script_page(SHOW_STATE)))
        assert page["via"] == "headless" and "found null." in page["content"]
        assert user_page.evaluate("[document.cookie, localStorage.SECRET]") == ["a=SECRET", "1"]
    wait_until(lambda: get_blocker(browser) is None)


def test_agent_is_not_told_about_user_incognito_window(browser, reader, site):
    browser.host.configure(NO_HEADLESS + POLICY)
    with browser.open_incognito(site.add("/", make_article("Tide"))):
        page = reader.read_page(site.base)
        assert page["via"] == "http" and "incognito" not in json.dumps(page).lower()


def test_read_right_after_user_closes_incognito_gets_none_of_their_state(browser, reader, site):
    login = without_favicon(make_script_page("localStorage.SECRET = 1", Set_Cookie="a=SECRET"))
    url = site.add("/", make_script_page(SHOW_STATE))
    for _ in range(3):
        browser.open_incognito(site.add("/login", login)).close()
        assert "found null." in reader.read_page(url)["content"]


def test_read_continues_headless_when_user_opens_incognito(browser, site, private_site, release_stalled):
    with start_stalled_read(browser, site) as (reader, call_id):
        with browser.open_incognito(private_site.add("/", make_article("Reached"))) as user_page:
            wait_until(lambda: browser.get_incognito_proxy_mode() != "fixed_servers")
            assert [tab.get("url") for tab in browser.list_incognito_tabs()] == [private_site.base + "/"]
            assert "Reached" in user_page.evaluate("(await fetch('/')).text()")
            assert browser.evaluate_in_extension("chrome.cookies.getAll({storeId: '1'})") == []
            release_stalled()
            page = reader.finish_read(call_id)
        assert page["via"] == "headless" and "Finished" in page["content"]
    assert private_site.endpoint not in str(browser.host.read_activity())


def test_user_opening_incognito_closes_the_idle_window(browser, reader, site, private_site):
    reader.read_text(site.add("/", make_article("Tide")))
    wait_for_idle_tab(browser)
    with browser.open_incognito(private_site.add("/", make_article("Reached"))):
        wait_until(lambda: [tab.get("url") for tab in browser.list_incognito_tabs()] == [private_site.base + "/"])


def test_signed_in_read_never_uses_incognito_window(browser, reader, site):
    browser.open(site.add("/login", Response("Welcome", headers={"Set-Cookie": "profile=regular"}))).close()
    with browser.open_incognito(site.add("/other", Response("Welcome", headers={"Set-Cookie": "profile=incognito"}))):
        call_id = reader.start_read(site.add("/", make_script_page("show(document.cookie)")), signed_in=True)
        browser.respond("once")
        assert "profile=regular" in reader.finish_read(call_id)["content"]


def test_closing_the_window_continues_the_read_headless(browser, site, release_stalled):
    with start_stalled_read(browser, site) as (reader, call_id):
        browser.evaluate_in_extension(f"chrome.windows.remove({browser.list_incognito_tabs()[0]['windowId']})")
        release_stalled()
        assert reader.finish_read(call_id)["via"] == "headless"


def test_second_read_goes_headless_while_session_is_busy(browser, reader, site):
    released = threading.Event()
    call_id = reader.start_read(site.add("/stall", lambda _: released.wait(120) and make_article("Released")))
    wait_until(lambda: site.requests)
    assert reader.read_page(site.add("/", make_article("Tide")))["via"] == "headless"
    released.set()
    assert reader.finish_read(call_id)["via"] == "extension"


def test_reads_run_sequentially_without_headless_renderer(browser, reader, site):
    browser.host.configure(NO_HEADLESS + POLICY)
    url = site.add("/", make_script_page(SHOW_STATE + "; document.cookie = 'a=1'; localStorage.a = 1"))
    pages = list(map(reader.finish_read, [reader.start_read(f"{url}?{index}") for index in range(5)]))
    assert [(page["via"], "found null." in page["content"]) for page in pages] == [("extension", True)] * 5


def test_host_crash_ends_the_session(browser, site, private_site, release_stalled):
    crashed_pid = browser.host.pid
    with start_stalled_read(browser, site):
        os.kill(crashed_pid, signal.SIGKILL)
    wait_until(lambda: not browser.list_incognito_tabs())
    assert_user_window_is_direct(browser, private_site)
    wait_until(lambda: browser.host.get_status().get("pid") not in (None, crashed_pid), 60)


def test_background_script_crash_leaves_no_proxy_for_user(browser, site, private_site, release_stalled):
    with start_stalled_read(browser, site):
        browser.stop_background_script()
        assert_user_window_is_direct(browser, private_site)
    wait_until(lambda: not browser.list_incognito_tabs())


def test_extension_reload_closes_the_window(site, release_stalled, tmp_path):
    with Host(tmp_path, POLICY) as host, Chromium(host) as browser, start_stalled_read(browser, site):
        [target] = [target for target in browser.list_targets() if target["url"] == site.base + "/slow"]
        browser.evaluate_in_extension("setTimeout(() => chrome.runtime.reload())")
        wait_until(lambda: target["targetId"] not in [other["targetId"] for other in browser.list_targets()])


def test_read_goes_headless_without_incognito_access(site, tmp_path):
    with Host(tmp_path, POLICY) as host, Chromium(host, allow_incognito=False) as browser, host.agent() as agent:
        assert get_blocker(browser) == browser.get_state()["incognito_blocker"] == "not_allowed"
        page = ExtensionReader(agent).read_page(site.add("/", make_script_page("show('Built')")))
        assert page["via"] == "headless" and "Built" in page["content"]
        assert "Allow in Incognito" in host.run("doctor").stdout


def test_read_goes_headless_when_browser_has_its_own_proxy(browser, reader, site):
    """This is how an extension with lower precedence than ours appears."""
    value = {"mode": "fixed_servers", "rules": {"singleProxy": {"host": "127.0.0.1", "port": site.server_port}}}
    browser.evaluate_in_extension(f"chrome.proxy.settings.set({{value: {json.dumps(value)}}})")
    try:
        wait_until(lambda: get_blocker(browser) == "proxy_controlled")
        assert reader.read_page(site.add("/", make_article("Tide")))["via"] == "headless"
    finally:
        browser.evaluate_in_extension("chrome.proxy.settings.clear({})")


def test_read_goes_headless_when_another_extension_controls_proxy(browser, reader, site, tmp_path):
    manifest = {"manifest_version": 3, "name": "VPN", "version": "1", "permissions": ["proxy"]}
    (tmp_path / "manifest.json").write_text(json.dumps(manifest | {"background": {"service_worker": "main.js"}}))
    (tmp_path / "main.js").write_text("chrome.proxy.settings.set({value: {mode: 'direct'}})")
    extension_id = browser.protocol.call("Extensions.loadUnpacked", path=str(tmp_path))["id"]
    try:
        wait_until(lambda: get_blocker(browser) == "proxy_controlled")
        assert reader.read_page(site.add("/", make_article("Tide")))["via"] == "headless"
    finally:
        browser.protocol.call("Extensions.uninstall", id=extension_id)
    wait_until(lambda: get_blocker(browser) is None)
