"""Behavior that all views share: accessibility, errors, the connection status and the popup."""

import pytest
from playwright.sync_api import expect

from page.driver import get_button, list_accessibility_violations
from page.states import ALL_VIEWS, DISCONNECTED_STATE, make_request, make_state

pytestmark = pytest.mark.browser

SAVE_ERROR = "config.toml could not be saved."


@pytest.fixture
def page_with_error(background, page):
    background.open_page(make_state(make_request()))
    background.set_error(SAVE_ERROR)
    get_button(page, "Always allow").click()
    expect(page.get_by_role("alert")).to_have_text(SAVE_ERROR)
    return page


@pytest.mark.parametrize(("color_scheme", "width"), [("light", 340), ("dark", 720)])
def test_every_view_is_accessible(background, page, color_scheme, width):
    page.emulate_media(color_scheme=color_scheme)
    page.set_viewport_size({"width": width, "height": 800})
    for view_name, (fragment, state) in ALL_VIEWS.items():
        background.open_page(state, fragment or "#")  # Only the fragment changes, so axe-core is loaded once.
        assert list_accessibility_violations(page) == [], view_name


@pytest.mark.parametrize("width", [340, 720])
def test_no_view_overflows_horizontally(background, page, width):
    page.set_viewport_size({"width": width, "height": 800})
    for view_name, (fragment, state) in ALL_VIEWS.items():
        background.open_page(state, fragment or "#")
        assert page.evaluate("document.documentElement.scrollWidth") <= width, view_name


def test_call_error_is_displayed_accessibly(page_with_error):
    assert list_accessibility_violations(page_with_error) == []


def test_successful_retry_clears_error(background, page_with_error):
    background.set_error(None)
    get_button(page_with_error, "Allow once").click()
    expect(page_with_error.get_by_role("alert")).to_be_hidden()


def test_pending_connection_is_not_reported_as_failure(background, page):
    background.open_page(DISCONNECTED_STATE | {"connection": {"connected": False, "error": None}}, "#welcome")
    expect(page.get_by_role("status")).to_have_text("Connecting…")
    expect(page.get_by_role("heading", level=2)).to_have_count(0)


def test_page_reconnects_after_background_restart(background, page):
    background.open_page(make_state(make_request()))
    background.disconnect_port()
    expect(page.get_by_role("article")).to_have_count(0)
    page.wait_for_function("() => fakeBackground.connectionCount === 2")
    background.push_state(make_state(make_request()))
    get_button(page, "Deny").click()
    assert len(background.calls) == 1


@pytest.mark.parametrize(("fragment", "should_close"), [("#popup", True), ("", False)])
def test_only_popup_closes_after_last_request(background, page, fragment, should_close):
    page.clock.install()
    background.open_page(make_state(make_request()), fragment)
    page.clock.run_for(5000)
    assert not background.is_window_closed
    background.push_state(make_state())
    page.clock.run_for(5000)
    assert background.is_window_closed == should_close
