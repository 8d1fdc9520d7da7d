"""Unintended input sends no response. The page's clock is paused, and advances only when a test advances it."""

import pytest
from playwright.sync_api import expect

from page.driver import get_button
from page.states import SIGNED_IN_REQUEST, make_request, make_state

pytestmark = pytest.mark.browser

# On either side of ENABLE_DELAY_MS in click-guard.js.
ABOVE_DELAY_MS = 1000
BELOW_DELAY_MS = 400
FIRST_REQUEST = make_request("https://first.example/")
SECOND_REQUEST = make_request("https://second.example/")


@pytest.fixture(autouse=True)
def _paused_clock(page):
    page.clock.install(time=0)
    page.clock.pause_at(3600)


def get_center(locator):
    box = locator.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def list_responses(background):
    return [(params["id"], params["response"], params["shown_count"]) for _, params in background.calls]


def test_continuous_input_after_popup_opens_sends_no_response(background, page):
    background.open_page(make_state(FIRST_REQUEST, SIGNED_IN_REQUEST), "#popup")
    for _ in range(4):
        for key in ("Tab", "Enter", "Space", "a", "A"):
            page.keyboard.press(key)
        page.clock.run_for(BELOW_DELAY_MS)
        page.mouse.click(*get_center(get_button(page, "Always allow").first))
        page.clock.run_for(BELOW_DELAY_MS)
    assert background.calls == []
    page.clock.run_for(ABOVE_DELAY_MS)
    page.mouse.click(*get_center(get_button(page, "Always allow").first))
    assert list_responses(background) == [("first.example", "always", 1)]


def test_press_that_starts_on_disabled_button_is_ignored(background, page):
    background.open_page(make_state(FIRST_REQUEST))
    page.mouse.move(*get_center(get_button(page, "Allow once")))
    page.mouse.down()
    page.clock.run_for(ABOVE_DELAY_MS)
    expect(get_button(page, "Allow once")).to_be_enabled()
    page.mouse.up()
    assert background.calls == []


@pytest.mark.parametrize("event_type", ["focus", "resize", "visibilitychange"])
def test_window_event_disables_focused_button(background, page, event_type):
    background.open_page(make_state(FIRST_REQUEST))
    page.clock.run_for(ABOVE_DELAY_MS)
    get_button(page, "Allow once").focus()
    page.evaluate("(type) => document.dispatchEvent(new Event(type, { bubbles: true }))", event_type)
    expect(page.locator(".card button:enabled")).to_have_count(0)
    page.clock.run_for(ABOVE_DELAY_MS)
    page.keyboard.press("Enter")
    assert background.calls == []


def test_card_that_moves_under_pointer_ignores_click(background, page):
    background.open_page(make_state(FIRST_REQUEST, SECOND_REQUEST))
    page.clock.run_for(ABOVE_DELAY_MS)
    position = get_center(get_button(page, "Allow once").first)
    background.push_state(make_state(SECOND_REQUEST))
    assert get_center(get_button(page, "Allow once")) == position
    page.mouse.click(*position)
    assert background.calls == []


def test_card_scrolled_into_view_by_shrinking_page_is_disabled(background, page):
    page.set_viewport_size({"width": 720, "height": 300})
    background.open_page(make_state(FIRST_REQUEST, SECOND_REQUEST), "#popup")
    page.evaluate("scrollTo(0, 10000)")
    page.clock.run_for(ABOVE_DELAY_MS)
    expect(get_button(page, "Allow once").first).to_be_enabled()
    background.push_state(make_state(FIRST_REQUEST))
    expect(get_button(page, "Allow once")).to_be_disabled()


def test_double_click_sends_one_response(background, page):
    background.open_page(make_state(FIRST_REQUEST, SECOND_REQUEST))
    page.clock.run_for(ABOVE_DELAY_MS)
    page.mouse.dblclick(*get_center(get_button(page, "Allow once").first))
    assert list_responses(background) == [("first.example", "once", 1)]


def test_added_url_restarts_delay(background, page):
    background.open_page(make_state(FIRST_REQUEST))
    page.clock.run_for(ABOVE_DELAY_MS)
    background.push_state(make_state(make_request(*FIRST_REQUEST["urls"], "https://first.example/more")))
    page.mouse.click(*get_center(get_button(page, "Allow once")))
    assert background.calls == []
    page.clock.run_for(ABOVE_DELAY_MS)
    get_button(page, "Allow once").click()
    assert list_responses(background) == [("first.example", "once", 2)]


def test_new_requests_do_not_keep_deny_all_disabled(background, page):
    requests = [make_request(f"https://host{index}.example/") for index in range(12)]
    background.open_page(make_state(*requests[:2]))
    for request_count in range(3, len(requests) + 1):
        page.clock.run_for(BELOW_DELAY_MS)
        background.push_state(make_state(*requests[:request_count]))
    page.mouse.click(*get_center(get_button(page, "Deny all")))
    assert background.calls == [["deny_all", {}]]
