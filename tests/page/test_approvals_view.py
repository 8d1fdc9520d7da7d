"""The approval cards: what they display, and which calls their controls make."""

import pytest
from playwright.sync_api import expect

from page.driver import RESPONSE_LABELS, get_button
from page.states import (
    ACTIVITY,
    GRANTS,
    HTML_AGENT_NAME,
    MALICIOUS_REQUEST,
    PASS_THROUGH_REQUEST,
    SIGNED_IN_REQUEST,
    make_request,
    make_state,
)

pytestmark = pytest.mark.browser

TWO_URL_REQUEST = make_request("https://docs.example.org/guide/tides", "https://docs.example.org/b")


def test_card_describes_request(background, page):
    background.open_page(make_state(make_request()))
    card = page.get_by_role("article", name="Anonymous read docs. example.org")
    expect(card).to_contain_text("An agent that calls itself coding-agent wants to read this page with web_retrieve")
    expect(card).to_contain_text("https://docs.example.org/guide/tides")
    expect(card).to_contain_text("loads its scripts and data from other hosts, as in any browser")
    expect(card).to_contain_text("this whole host and its subdomains")


def test_card_has_no_default_button(background, page):
    background.open_page(make_state(make_request()))
    expect(page.get_by_role("article").locator("button:enabled")).to_have_text(RESPONSE_LABELS)
    expect(page.locator(":focus")).to_have_count(0)


def test_document_title_counts_pending_requests(background, page):
    background.open_page(make_state(make_request()))
    expect(page).to_have_title("(1) Pagegate")


def test_each_button_sends_its_response(background, page):
    background.open_page(make_state(make_request()))
    for label in RESPONSE_LABELS:
        get_button(page, label).click()
    assert background.calls == [
        ["respond", {"id": "docs.example.org", "response": response, "shown_count": 1, "all_tools": False}]
        for response in ("once", "hour", "always", "deny", "always_deny")
    ]


def test_card_is_operable_by_keyboard(background, page):
    background.open_page(make_state(make_request()), "#popup")
    expect(get_button(page, "Deny")).to_be_enabled()
    for key in [*["Tab"] * 6, "Space", *["Shift+Tab"] * 3, "Enter"]:
        page.keyboard.press(key)
    assert background.calls == [
        ["respond", {"id": "docs.example.org", "response": "always", "shown_count": 1, "all_tools": True}]
    ]


def test_signed_in_cards_have_distinct_header_color(background, page):
    background.open_page(make_state(make_request(), SIGNED_IN_REQUEST, PASS_THROUGH_REQUEST))
    anonymous_color, signed_in_color, pass_through_color = page.get_by_role("article").evaluate_all(
        "(cards) => cards.map((card) => getComputedStyle(card.firstChild).backgroundColor)"
    )
    assert anonymous_color != signed_in_color == pass_through_color


def test_signed_in_card_covers_one_origin_for_all_tools(background, page):
    background.open_page(make_state(SIGNED_IN_REQUEST))
    card = page.get_by_role("article")
    expect(card).to_contain_text("Signed in as you")
    expect(card.get_by_role("heading")).to_have_text("https://wiki.example.com")
    expect(card.get_by_role("checkbox")).to_have_count(0)


def test_pass_through_card_explains_single_sign_on(background, page):
    background.open_page(make_state(PASS_THROUGH_REQUEST))
    expect(page.get_by_role("article")).to_contain_text("Sent here by https://wiki.example.com")
    expect(page.get_by_role("article")).to_contain_text("never returned to the agent")


def test_sign_in_button_opens_root_url(background, page):
    background.open_page(make_state(SIGNED_IN_REQUEST))
    get_button(page, "Open to sign in").click()
    assert background.calls == [["open_to_sign_in", {"url": "https://wiki.example.com/"}]]


def test_agent_supplied_text_is_not_parsed_as_html(background, page):
    background.open_page(make_state(MALICIOUS_REQUEST, activity=ACTIVITY), "#activity")
    expected_names = [name.replace("\u202e", "\ufffd") for name in MALICIOUS_REQUEST["agents"]]
    expect(page.get_by_role("article").locator("bdi")).to_have_text(expected_names)
    expect(page.locator("#activity-rows")).to_contain_text(HTML_AGENT_NAME)
    expect(page.locator("main img, main a[href^=http]")).to_have_count(0)


def test_punycode_hostname_has_warning(background, page):
    background.open_page(make_state(MALICIOUS_REQUEST))
    card = page.get_by_role("article")
    expect(card.locator("h3 b")).to_have_text("xn--exmple-4nf.test")
    expect(card).to_contain_text("It may imitate a site you know")


def test_long_url_is_displayed_in_full_with_warning(background, page):
    background.open_page(make_state(MALICIOUS_REQUEST))
    card = page.get_by_role("article")
    expect(card.locator(".url-list .url")).to_have_text(MALICIOUS_REQUEST["urls"])
    expect(card).to_contain_text("4,062 characters long")


def test_state_update_preserves_checkbox_state(background, page):
    background.open_page(make_state(make_request()))
    page.get_by_role("checkbox").check()
    background.push_state(make_state(TWO_URL_REQUEST, SIGNED_IN_REQUEST, grants=GRANTS))
    expect(page.get_by_role("checkbox")).to_be_checked()
    expect(page.get_by_role("checkbox")).to_be_focused()


def test_state_update_preserves_button_focus(background, page):
    background.open_page(make_state(TWO_URL_REQUEST, SIGNED_IN_REQUEST, grants=GRANTS))
    deny_button = get_button(page, "Deny").first
    expect(deny_button).to_be_enabled()
    deny_button.focus()
    background.push_state(make_state(TWO_URL_REQUEST, SIGNED_IN_REQUEST, PASS_THROUGH_REQUEST))
    expect(deny_button).to_be_focused()
