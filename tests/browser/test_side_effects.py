"""A read leaves no trace in the user's browser, however it ends."""

import threading

import pytest

from support.host import POLICY, wait_until
from support.pages import ExtensionReader, make_cors_response, make_script_page
from support.site import Response, make_article, make_redirect

pytestmark = pytest.mark.browser

MAX_TABS = 4
only_chromium = pytest.mark.parametrize("browser", ["chromium"], indirect=True)


def list_tab_states(browser):
    return [(tab["id"], tab["active"]) for tab in browser.list_tabs()]


def list_read_history(browser, site):
    return {url for url in browser.list_history() if site.endpoint in url or not url.startswith("http")}


def list_tab_ids(browser):
    """Of regular and incognito tabs. A tab whose navigation has not committed may report no URL."""
    return {tab["id"] for tab in browser.list_tabs() + browser.list_incognito_tabs()}


@pytest.fixture
def navigating_url(browser, site):
    browser.wait_for_cleanup()
    script = "focus(); history.pushState(0, '', '/pushed'); location.hash = 'part'; show('Read')"
    site.add("/", make_script_page(script, "<input autofocus>"))
    return site.add("/start", make_redirect("/"))


def test_read_tab_stays_muted_in_background(browser, reader, identity, navigating_url):
    expected_tabs = list_tab_states(browser)
    browser.evaluate_in_extension(
        """(window.tabEvents = [], chrome.tabs.onActivated.addListener(async ({tabId}) => {
            if (!(await chrome.tabs.get(tabId)).incognito) tabEvents.push('activated') }),
        chrome.tabs.onUpdated.addListener((_, {mutedInfo}) => mutedInfo?.muted && tabEvents.push('muted')))"""
    )
    assert "Read" in reader.read_text(navigating_url, **identity)
    browser.wait_for_cleanup()
    assert wait_until(lambda: set(browser.evaluate_in_extension("tabEvents"))) == {"muted"}
    assert list_tab_states(browser) == expected_tabs


def test_read_leaves_no_history(browser, reader, site, identity, navigating_url):
    assert "Read" in reader.read_text(navigating_url, **identity)
    browser.wait_for_cleanup()
    assert list_read_history(browser, site) == set() and site.endpoint not in str(browser.list_closed_tabs())


def test_user_visit_stays_in_history(browser, reader, site, identity):
    url = site.add("/", make_article("Known"))
    browser.open(url).close()
    list_visits = f"(await chrome.history.getVisits({{url: '{url}'}})).map((visit) => visit.visitTime)"
    expected_visits = wait_until(lambda: browser.evaluate_in_extension(list_visits))
    assert "Known" in reader.read_text(url, **identity)
    browser.wait_for_cleanup()
    assert browser.evaluate_in_extension(list_visits) == expected_visits and browser.list_closed_tabs().count(url) == 1


def test_privacy_settings_are_restored_after_reads(browser, reader, site, grant):
    grant(site)
    for signed_in in (False, True):
        reader.read_text(site.add("/", make_article("Tide")), signed_in=signed_in)
    list_control_levels = """Promise.all(['networkPredictionEnabled', 'webRTCIPHandlingPolicy'].map(
        async (name) => (await chrome.privacy.network[name].get({})).levelOfControl))"""
    assert "controlled_by_this_extension" in browser.evaluate_in_extension(list_control_levels)
    wait_until(lambda: set(browser.evaluate_in_extension(list_control_levels)) == {"controllable_by_this_extension"})


def test_page_gets_no_dialog_window_sound_or_download(browser, reader, site, identity):
    expected_tabs = list_tab_states(browser)
    attachment = Response(b"PK\3\4", "application/zip", headers={"Content-Disposition": "attachment"})
    file_url = site.add("/file", attachment)
    script = """const inner = frames[0]; // A window that the content script has not instrumented.
        for (const from of [window, inner]) { from.alert(1); from.confirm(1); from.open('/window') }
        new Audio('/sound').play().catch(() => {});
        for (const href of ['/file', URL.createObjectURL(new Blob(['x']))]) {
            Object.assign(document.createElement('a'), {href, download: 'x.zip'}).click() }
        onbeforeunload = (event) => event.preventDefault(); show('Carried ' + 'on')"""
    page = make_script_page(script, "<iframe></iframe><iframe src=/file></iframe>")
    assert "Carried on" in reader.read_text(site.add("/", page), **identity)
    for url in (file_url, site.add("/redirect", make_redirect(file_url))):
        assert reader.read_error_code(url, **identity) == "unsupported_type"
    browser.wait_for_cleanup()
    assert list_tab_states(browser) == expected_tabs and not {"/window", "/sound"} & set(site.paths)
    assert browser.list_downloads() == []


@pytest.mark.parametrize("csp", ["", "frame-src 'self'"], ids=["no policy", "page policy"])
def test_frame_redirect_to_application_does_not_crash_browser(reader, site, identity, csp):
    targets = ["harbour-app://open?from=https://a.test/", "mailto:a@b.test", "MAILTO:a@b.test", "file:///nowhere"]
    frame_urls = [
        site.add(f"/{index}", Response("Moved", status=302, headers={"Location": target}))
        for index, target in enumerate(targets)
    ]
    frame_urls.append(site.add("/script", make_script_page(f"location = '{targets[0]}'", filled=False)))
    page = make_script_page(markup="".join(f"<iframe src='{url}'></iframe>" for url in frame_urls + targets))
    page.body = page.body.replace("<main", f'<meta http-equiv=content-security-policy content="{csp}"><main')
    text = reader.read_text(site.add("/", page), **identity)
    assert "harbour office" in text and "Moved" not in text


def test_service_worker_redirect_to_application_does_not_crash_browser(browser, reader, site, grant):
    grant(site)
    browser.install_service_worker(site)
    site.add("/inner", make_redirect("harbour-app:open"))
    url = site.add("/", make_script_page(markup="<iframe src=/inner></iframe>"))
    assert "harbour office" in reader.read_text(url, signed_in=True)


@only_chromium
def test_page_with_notification_permission_shows_none(browser, reader, site, grant):
    grant(site)
    browser.protocol.call("Browser.grantPermissions", origin=site.base, permissions=["notifications"])
    browser.install_service_worker(site)
    script = """const worker = await navigator.serviceWorker.getRegistration(); setTimeout(() => {}, 500);
        await worker.showNotification('New mail'); const notice = new Notification('New mail');
        show(`${Notification.permission}: ${(await worker.getNotifications()).length} and ${notice.title}`)"""
    assert "granted: 0 and undefined" in reader.read_text(site.add("/", make_script_page(script)), signed_in=True)


def test_user_tab_is_unaffected_during_a_read(browser, reader, site, release_stalled, private_site):
    call_id = reader.start_read(site.base + "/stall")
    wait_until(lambda: site.requests)
    private_site.add("/", make_cors_response("inside"))
    site.add("/mine", make_article("Mine"))
    with browser.open(site.add("/moved", make_redirect("/mine"))) as page:
        state = "[location.pathname, '__pagegate' in window, setTimeout.toString().includes('setTimeout')]"
        assert page.evaluate(state) == ["/mine", False, True]
        assert page.evaluate(f"(await fetch('{private_site.base}')).text()") == "inside"
    assert "authorization" not in private_site.requests[0].headers
    release_stalled()
    assert reader.finish_read(call_id)["via"] == "extension"


@pytest.mark.parametrize("path", ["/stall", "/busy"])
def test_cancellation_closes_the_tab(browser, reader, site, release_stalled, identity, path):
    expected_tabs = list_tab_states(browser)
    script = "await fetch('/started'); for (const end = Date.now() + 4000; Date.now() < end; );"
    site.add("/busy", make_script_page(script))
    call_id = reader.start_read(site.base + path, **identity)
    wait_until(lambda: {"/stall", "/started"} & set(site.paths))
    new_regular_ids = [tab_id for tab_id, _ in set(list_tab_states(browser)) - set(expected_tabs)]
    # An idle incognito tab from an earlier read can exist beside a regular one.
    [read_tab_id] = new_regular_ids or [tab["id"] for tab in browser.list_incognito_tabs()]
    reader.agent.notify("notifications/cancelled", requestId=call_id)
    browser.wait_for_cleanup()
    wait_until(lambda: read_tab_id not in list_tab_ids(browser))
    assert list_tab_states(browser) == expected_tabs
    assert list_read_history(browser, site) == set()


def test_closing_the_tab_fails_a_signed_in_read(browser, reader, site, release_stalled, grant):
    grant(site)
    user_tab_ids = {tab["id"] for tab in browser.list_tabs()}
    call_id = reader.start_read(site.base + "/stall", signed_in=True)
    wait_until(lambda: site.requests)
    [tab_id] = {tab["id"] for tab in browser.list_tabs()} - user_tab_ids
    browser.evaluate_in_extension(f"chrome.tabs.remove({tab_id})")
    assert reader.finish_read(call_id)["code"] == "browser_unavailable"
    browser.wait_for_cleanup()


def is_logged(browser, url):
    return any(entry["url"] == url for entry in browser.host.read_activity())


@only_chromium
def test_free_tab_slot_goes_to_agent_with_fewest_tabs(browser, reader, site, grant, release_stalled):
    grant(site)
    browser.wait_for_cleanup()
    user_tab_count, released = len(browser.list_tabs()), threading.Event()
    other_url = site.add("/other", make_article("Other"))
    call_ids = [
        reader.start_read(site.add("/held", lambda _: released.wait(120) and make_article("Held")), signed_in=True)
    ]
    wait_until(lambda: site.requests)
    call_ids += [reader.start_read(f"{site.base}/stall?{index}", signed_in=True) for index in range(MAX_TABS + 1)]
    wait_until(lambda: len(site.requests) == MAX_TABS)
    with browser.host.agent("another agent") as other_agent:
        other_call_id = ExtensionReader(other_agent).start_read(other_url, signed_in=True)
        wait_until(lambda: is_logged(browser, other_url))
        assert len(browser.list_tabs()) == user_tab_count + MAX_TABS == user_tab_count + len(site.requests)
        released.set()
        assert other_agent.finish_read(other_call_id)["via"] == "extension"
    release_stalled()
    assert [reader.finish_read(call_id)["via"] for call_id in call_ids] == ["extension"] * len(call_ids)


@only_chromium
@pytest.mark.parametrize(("signed_in", "code"), [(True, "host_denied"), (True, "user_denied"), (False, "host_denied")])
def test_read_denied_while_queued_is_not_sent(
    browser, reader, site, release_stalled, grant, make_site, signed_in, code
):
    queued_site, slot_count = make_site("127.0.0.2"), MAX_TABS if signed_in else 1
    config = 'chromium_path = "/missing/chromium"\n' + POLICY.replace('"127.0.0.1"', '"127.0.0.1", "127.0.0.2"')
    browser.host.configure(config)
    grant(site)
    grant(queued_site)
    call_ids = [reader.start_read(f"{site.base}/stall?{index}", signed_in=signed_in) for index in range(slot_count)]
    wait_until(lambda: len(site.requests) == slot_count)
    url = queued_site.add("/", make_article("Your berth"))
    queued_call_id = reader.start_read(url, signed_in=signed_in)
    wait_until(lambda: is_logged(browser, url))
    if code == "host_denied":
        browser.host.configure(config + 'denied_hosts = ["127.0.0.2"]')
    else:
        browser.call_owner_api("revoke", key="signed_in", host=queued_site.base, tool=None)
    release_stalled()
    assert [reader.finish_read(call_id)["via"] for call_id in call_ids] == ["extension"] * slot_count
    assert (reader.finish_read(queued_call_id)["code"], queued_site.paths) == (code, [])


def test_approval_requests_share_one_counted_popup(browser, reader, make_site):
    get_state = "[(await chrome.windows.getAll({windowTypes: ['popup']})).length, await chrome.action.getBadgeText({})]"
    wait_until(lambda: browser.evaluate_in_extension(get_state)[0] == 0)
    call_ids = [reader.start_read(make_site(address).base) for address in ("127.0.0.2", "127.0.0.3")]
    wait_until(lambda: browser.evaluate_in_extension(get_state) == [1, "2"])
    for _ in call_ids:
        browser.respond("deny")
    assert [reader.finish_read(call_id)["code"] for call_id in call_ids] == ["user_denied"] * 2
    wait_until(lambda: browser.evaluate_in_extension(get_state) == [0, ""])
