"""The notice about "Allow in Incognito", in the first-run view and the settings panel."""

import json

import pytest
from playwright.sync_api import expect

from page.driver import get_button
from page.states import DISCONNECTED_STATE, make_browser, make_incognito_state, make_request, make_state

pytestmark = pytest.mark.browser

BUTTON_LABEL = "Open extension details"
in_both_views = pytest.mark.parametrize("fragment", ["#welcome", "#settings"])


def get_notice(page):
    return page.get_by_role("heading", name="Incognito rendering").locator("..")


@in_both_views
def test_notice_explains_disabled_permission(background, page, fragment):
    background.open_page(make_incognito_state("not_allowed"), fragment)
    for expected_text in (
        "“Allow in Incognito” is off, so anonymous pages render in a separate headless instance",
        "minimized incognito window",
        "signed-in reads do not need it",
        "Developer mode",
        "reloads the extension",
        "never reads your own incognito tabs",
    ):
        expect(get_notice(page).get_by_text(expected_text)).to_be_visible()


@in_both_views
def test_button_opens_details_for_runtime_extension_id(background, page, fragment):
    background.open_page(make_incognito_state("not_allowed"), fragment)
    get_button(page, BUTTON_LABEL).click()
    assert background.created_tab_urls == ["chrome://extensions/?id=fake-extension-id"]


def test_tab_creation_error_is_displayed(background, page):
    background.open_page(make_incognito_state("not_allowed"), "#welcome")
    background.set_error("Tabs cannot be edited right now.")
    get_button(page, BUTTON_LABEL).click()
    expect(page.get_by_role("alert")).to_have_text("Tabs cannot be edited right now.")


def test_first_run_notice_needs_no_host_connection(background, page):
    background.open_page(DISCONNECTED_STATE | {"incognito_blocker": "not_allowed"}, "#welcome")
    expect(get_button(page, BUTTON_LABEL)).to_be_visible()


@in_both_views
@pytest.mark.parametrize(
    ("blocker", "expected_text"),
    [("proxy_controlled", "controls the proxy setting"), ("user_window", "until you close it")],
)
def test_other_blockers_have_no_instructions(background, page, fragment, blocker, expected_text):
    background.open_page(make_incognito_state(blocker), fragment)
    expect(get_notice(page).get_by_text(expected_text)).to_be_visible()
    expect(get_notice(page).get_by_role("list")).to_have_count(0)
    expect(get_button(page, BUTTON_LABEL)).to_have_count(0)


@in_both_views
def test_notice_is_hidden_without_blocker(background, page, fragment):
    for unblocked_state in (make_incognito_state(None), make_state()):
        background.open_page(make_incognito_state("not_allowed"), fragment)
        expect(get_notice(page)).to_be_visible()
        background.push_state(unblocked_state)
        expect(get_notice(page)).to_have_count(0)


def test_popup_has_no_notice(background, page):
    background.open_page(make_incognito_state("not_allowed") | {"requests": [make_request()]}, "#popup")
    expect(page.get_by_role("article")).to_be_visible()
    expect(get_notice(page)).to_have_count(0)


def test_other_browser_gets_instructions_without_button(background, page):
    browsers = [
        make_browser("one", "Firefox", incognito_blocker=None),
        make_browser("two", "Chromium", serving=False, incognito_blocker="not_allowed"),
    ]
    background.open_page(make_state(browsers=browsers, incognito_blocker=None), "#settings")
    expect(get_notice(page).locator(".incognito-statuses bdi")).to_have_text(["Chromium"])
    expect(get_notice(page).get_by_role("list")).to_contain_text("chrome://extensions")
    expect(get_button(page, BUTTON_LABEL)).to_have_count(0)


def test_loopback_page_gives_instructions_without_button(host, page):
    state = make_state(browsers=[make_browser(incognito_blocker="not_allowed")])
    message = json.dumps({"method": "state", "params": state})
    page.route_web_socket("**/page/socket", lambda socket: socket.on_message(lambda _: socket.send(message)))
    page.goto(f"http://127.0.0.1:{host.port}/page/index.html#settings")
    expect(get_notice(page).get_by_role("list")).to_contain_text("chrome://extensions")
    expect(get_button(page, BUTTON_LABEL)).to_have_count(0)
