"""The activity, grants and settings panels: what they display, and which calls their controls make."""

import pytest
from playwright.sync_api import expect

from page.states import (
    ACTIVITY,
    DISCONNECTED_STATE,
    EXTENSION_GRANTS,
    GRANTS,
    POPULATED_STATE,
    make_activity_entry,
    make_browser,
    make_grant,
    make_state,
)

pytestmark = pytest.mark.browser

TWO_PROFILES = [make_browser("home"), make_browser("work", serving=False)]
LARGE_GRANT_STATE = make_state(
    grants=[make_grant("denied_hosts", f"ads{index}.example") for index in range(2000)], omitted_grant_count=5
)


def test_activity_offers_buttons_only_for_resolvable_errors(background, page):
    background.open_page(POPULATED_STATE, "#activity")
    buttons = page.locator("#activity-rows").get_by_role("button")
    expect(buttons).to_have_text(["Allow localhost:5173", "Open to sign in"])
    for button in buttons.all():
        button.click()
    assert background.calls == [
        ["allow_local", {"endpoint": "localhost:5173"}],
        ["open_to_sign_in", {"url": "https://wiki.example.com/"}],  # Without /logout, which the agent chose.
    ]


def test_allow_button_depends_on_reason_code(background, page):
    entries = [
        make_activity_entry("http://localhost:1/", "deny", "any text", "private_address", reason="own_port"),
        make_activity_entry("http://localhost:2/", "deny", "any text", "private_address", reason="public_to_private"),
        make_activity_entry("http://localhost:3/", "deny", "own port", "private_address"),
    ]
    background.open_page(make_state(activity=entries), "#activity")
    expect(page.locator("#activity-rows").get_by_role("button")).to_have_text(["Allow localhost:3"])


def test_activity_description_depends_on_reason_code(background, page):
    decided_by = "user, page: once"
    expected_descriptions = {
        "user_once": "you chose “Allow once”",
        "user_hour": "you chose “Allow for 1 hour”",
        "user_always": "you chose “Always allow”",
        "user_deny": "you chose “Deny”",
        "user_always_deny": "you chose “Always deny”",
        "late_response": "you responded earlier",
        "own_port": decided_by,
        None: decided_by,
    }
    entries = [
        make_activity_entry("https://docs.example.org/", "allow", decided_by, reason=reason)
        for reason in expected_descriptions
    ]
    background.open_page(make_state(activity=entries), "#activity")
    expect(page.locator("#activity-rows bdi:not(.agent-name)")).to_have_text(list(expected_descriptions.values()))


def test_activity_update_is_deferred_while_row_with_button_is_hovered(background, page):
    background.open_page(POPULATED_STATE, "#activity")
    rows = page.locator("#activity-rows li")
    rows.first.hover()
    new_entry = make_activity_entry("https://new.example/", "ask", "not listed")
    background.push_state(POPULATED_STATE | {"activity": [new_entry, *ACTIVITY]})
    expect(rows).to_have_count(len(ACTIVITY))
    page.get_by_role("heading", level=1).hover()
    expect(rows.first).to_contain_text("new.example")


def test_every_grant_type_is_listed(background, page):
    background.open_page(POPULATED_STATE)
    expect(page.get_by_role("button", name="Revoke")).to_have_count(len(GRANTS))


def test_extension_grant_is_revocable_without_host(background, page):
    background.open_page(POPULATED_STATE)
    background.push_state(DISCONNECTED_STATE | {"grants": EXTENSION_GRANTS})
    page.get_by_role("button", name="Revoke https://wiki.example.com").click()
    assert background.calls == [["revoke", {"key": "signed_in", "host": "https://wiki.example.com", "tool": None}]]


def test_long_grant_list_is_truncated(background, page):
    background.open_page(LARGE_GRANT_STATE)
    expect(page.get_by_text("1,805 more rules not shown")).to_be_visible()


def test_filter_finds_grant_beyond_truncation(background, page):
    background.open_page(LARGE_GRANT_STATE)
    page.get_by_role("searchbox").fill("ADS1999")
    expect(page.locator("#grant-groups .url")).to_have_text(["ads1999.example"])


def test_selecting_browser_calls_configure(background, page):
    background.open_page(make_state(browsers=TWO_PROFILES), "#settings")
    page.get_by_label("Which browser serves").select_option(label="Chromium (work)")
    assert background.calls == [["configure", {"browser": "work"}]]


def test_unrelated_state_update_preserves_pending_selection(background, page):
    background.open_page(make_state(browsers=TWO_PROFILES), "#settings")
    page.get_by_label("Which browser serves").select_option(label="Chromium (work)")
    background.push_state(make_state(browsers=TWO_PROFILES, activity=ACTIVITY))
    expect(page.get_by_label("Which browser serves")).to_have_value("work")


def test_failed_settings_change_is_reverted(background, page):
    background.open_page(make_state(), "#settings")
    background.set_error("The disk is full.")
    page.get_by_label("Pause everything").click()
    expect(page.get_by_label("Pause everything")).not_to_be_checked()


def test_browser_error_is_displayed(background, page):
    outdated_browser = make_browser("old", "Firefox", version="0.0.1", serving=False, error="Reload the extension.")
    background.open_page(make_state(browsers=[outdated_browser]), "#settings")
    expect(page.get_by_text("Reload the extension.")).to_be_visible()
