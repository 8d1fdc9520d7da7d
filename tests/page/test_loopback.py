"""End-to-end tests of the page that the host serves on loopback, in a browser without the extension."""

import json
import re

import pytest
from playwright.sync_api import expect

from page.driver import get_button, list_accessibility_violations
from page.states import SIGNED_IN_REQUEST, make_state
from pagegate.consent.approvals import MAX_REQUESTS
from support.host import NO_BROWSER, POLICY, wait_until
from support.site import Response, make_article

pytestmark = pytest.mark.browser

CONNECT_SCRIPT = """([url, secret]) => new Promise((resolve) => {
    const socket = new WebSocket(new URL("socket", url));
    socket.onopen = () => socket.send(secret);
    socket.onmessage = () => resolve("accepted");
    socket.onclose = () => resolve("rejected");
})"""


def wait_until_connected(page):
    expect(page.get_by_role("status")).to_have_text("Connected")


@pytest.fixture
def link(owner):
    return owner.call("page_link")


@pytest.fixture
def connected_page(page, link):
    page.goto(link)
    wait_until_connected(page)
    return page


def test_allow_completes_pending_read(host, agent, connected_page, unlisted_site):
    url = unlisted_site.add("/", make_article("approved"))
    call_id = agent.start_read(url)
    expect(connected_page.get_by_role("article")).to_contain_text(url)
    assert unlisted_site.connections == 0
    connected_page.get_by_label("For all tools").check()
    get_button(connected_page, "Allow for 1 hour").click()
    assert "approved" in agent.finish_read(call_id)["content"]
    assert "user, page: hour" in [entry["by"] for entry in host.read_activity() if entry["url"] == url]
    expect(connected_page.get_by_text(re.compile(r"All tools · \d+ min left"))).to_be_visible()


def test_revoke_removes_timed_grant(agent, owner, connected_page, unlisted_site):
    call_id = agent.start_read(unlisted_site.add("/", make_article("approved")))
    owner.respond("hour", all_tools=True)
    agent.finish_read(call_id)
    connected_page.get_by_role("button", name="Revoke 127.0.0.2").click()
    wait_until(lambda: [grant["host"] for grant in owner.call("state")["grants"]] == ["127.0.0.1"])


def test_activity_names_user_response(agent, owner, connected_page, unlisted_site):
    url = unlisted_site.add("/", make_article("unread"))
    call_id = agent.start_read(url)
    owner.respond("deny")
    agent.finish_read(call_id)
    connected_page.get_by_role("link", name="Activity").click()
    expect(connected_page.locator("#activity-rows li", has_text=url).first).to_contain_text("you chose “Deny”")


def test_late_response_applies_to_retry(host, agent, connected_page, unlisted_site):
    host.configure("approval_timeout = 1\n" + NO_BROWSER + POLICY)
    url = unlisted_site.add("/", make_article("approved"))
    assert agent.read_page(url)["code"] == "approval_pending"
    expect(connected_page.get_by_role("article")).to_contain_text("Kept for the agent’s retry")
    get_button(connected_page, "Allow once").click()
    expect(connected_page.get_by_role("article")).to_have_count(0)
    assert "approved" in agent.read_page(url)["content"]


def test_homograph_hostname_is_displayed_as_punycode(host, agent, connected_page):
    call_id = agent.start_read("https://bank.example.com.exаmple.co.uk/")  # The second "example" has a Cyrillic а.
    expect(connected_page.locator("h3 b")).to_have_text("xn--exmple-4nf.co.uk")
    get_button(connected_page, "Deny").click()
    assert agent.finish_read(call_id)["code"] == "user_denied"
    assert host.lookups == []


def test_activity_button_allows_local_server(agent, connected_page, private_site):
    url = private_site.add("/", make_article("local content"))
    assert agent.read_page(url)["code"] == "private_address"
    connected_page.get_by_role("link", name="Activity").click()
    get_button(connected_page, f"Allow {private_site.endpoint}").click()
    expect(connected_page.locator("#activity-rows li").first.get_by_text("Now allowed")).to_be_visible()
    assert "local content" in agent.read_page(url)["content"]


def test_config_edit_updates_open_page(host, connected_page):
    host.configure(NO_BROWSER + POLICY + 'denied_hosts = ["tracker.example"]\n')
    expect(connected_page.get_by_role("button", name="Revoke tracker.example")).to_be_visible()
    host.configure("timeot = 5\n")
    expect(connected_page.locator("#config-error-banner")).to_contain_text("timeot")


def test_rendering_mode_is_saved(owner, connected_page):
    connected_page.get_by_role("link", name="Settings").click()
    connected_page.get_by_label("On request").check()
    wait_until(lambda: owner.call("state")["settings"]["js_rendering_mode"] == "optional")


def test_pause_denies_reads_until_resume(agent, connected_page, site):
    url = site.add("/", make_article("resumed"))
    connected_page.get_by_role("link", name="Settings").click()
    connected_page.get_by_label("Pause everything").check()
    expect(connected_page.get_by_role("status")).to_have_text("Paused")
    assert agent.read_page(url)["code"] == "user_denied"
    get_button(connected_page, "Resume").click()
    expect(connected_page.get_by_label("Pause everything")).not_to_be_checked()
    assert "resumed" in agent.read_page(url)["content"]


def test_deny_all_empties_full_queue(host, agent, owner, connected_page):
    host.configure("approval_timeout = 0\n" + NO_BROWSER + POLICY)
    codes = [agent.read_page(f"https://host{index}.example/")["code"] for index in range(MAX_REQUESTS + 5)]
    assert codes == ["approval_pending"] * MAX_REQUESTS + ["busy"] * 5
    expect(connected_page.get_by_role("article")).to_have_count(MAX_REQUESTS)
    get_button(connected_page, "Deny all").click()
    expect(connected_page.get_by_role("heading", name="Nothing is waiting")).to_be_visible()
    assert (owner.list_requests(), host.lookups) == ([], [])


def test_session_survives_reload_without_persistent_storage(connected_page):
    assert "link=" not in connected_page.url
    connected_page.reload()
    wait_until_connected(connected_page)
    assert connected_page.context.cookies() == []
    assert connected_page.evaluate("localStorage.length") == 0


def test_used_link_requires_new_link(owner, connected_page, link):
    second_tab = connected_page.context.new_page()
    second_tab.goto(link)
    expect(second_tab.get_by_role("heading", name="This page needs a new link")).to_be_visible()
    assert list_accessibility_violations(second_tab) == []
    second_tab.goto(owner.call("page_link"))  # Changes only the fragment.
    wait_until_connected(second_tab)


def test_redirect_file_opens_page(owner, page):
    page.goto(owner.call("page_file"), wait_until="commit")
    wait_until_connected(page)


def test_page_reports_stopped_host(unstarted_host, page):
    page.goto(unstarted_host.run("ui", "--print-url").stdout.strip())
    wait_until_connected(page)
    unstarted_host.run("stop")
    expect(page.get_by_role("heading", name="The Pagegate host has stopped")).to_be_visible()
    assert list_accessibility_violations(page) == []


def test_cross_origin_page_cannot_use_valid_link(page, site, link):
    page_url, _, secret = link.partition("#link=")
    page.goto(site.add("/", Response(f'<!doctype html><iframe src="{link}"></iframe>')))
    assert page.frames[1].url.startswith("chrome-error:")
    assert page.evaluate("(url) => fetch(url).then(() => 'accepted', () => 'rejected')", page_url) == "rejected"
    assert page.evaluate(CONNECT_SCRIPT, [page_url, secret]) == "rejected"
    page.goto(link)
    wait_until_connected(page)


def test_signed_in_request_offers_only_deny(host, page):
    message = json.dumps({"method": "state", "params": make_state(SIGNED_IN_REQUEST)})
    page.route_web_socket("**/page/socket", lambda socket: socket.on_message(lambda _: socket.send(message)))
    page.goto(f"http://127.0.0.1:{host.port}/page/index.html")
    expect(page.get_by_role("article").get_by_role("button")).to_have_text(["Deny"])
    expect(page.get_by_role("article")).to_contain_text("click the Pagegate button in your browser’s toolbar")
    assert list_accessibility_violations(page) == []
