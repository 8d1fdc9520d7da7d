"""End-to-end tests of approval, with Chromium, the extension, native messaging and the host."""

import tomllib

import pytest
from playwright.sync_api import expect, sync_playwright

from page.driver import RESPONSE_LABELS, get_button, list_accessibility_violations
from pagegate.browser.headless.process import find_chromium
from pagegate.system.paths import get_extension_dir
from support.browsers import Chromium, get_offline_flags
from support.host import Host, wait_until
from support.site import Response, make_article

pytestmark = pytest.mark.browser

CONFIG = """\
# Written by the user.
approval_timeout = 120   # seconds

[policy]
private_ranges = ["127.0.0.0/29"]  # the test sites

[tool_settings.web_retrieve]
allowed_hosts = [
    "127.0.0.1",  # the default test site
]
"""
RESPOND_SCRIPT = """(id) => new Promise((resolve) => {
    const socket = new WebSocket("socket");
    const call = { id: 1, method: "respond", params: { id, response: "always", shown_count: 1 } };
    socket.onopen = () => [sessionStorage.secret, JSON.stringify(call)].forEach((message) => socket.send(message));
    socket.onmessage = ({ data }) => JSON.parse(data).id && resolve(JSON.parse(data));
})"""


@pytest.fixture(scope="module")
def playwright():
    with sync_playwright() as playwright:
        yield playwright


@pytest.fixture(scope="module")
def host(tmp_path_factory):
    with Host(tmp_path_factory.mktemp("consent"), CONFIG) as host:
        yield host


@pytest.fixture(scope="module")
def _shared_context(playwright, host):
    with Chromium(host) as chromium:
        browser = playwright.chromium.connect_over_cdp(chromium.devtools_url)
        yield browser.contexts[0]
        browser.close()


@pytest.fixture
def context(_shared_context, host):
    """The profile that has the extension. Rules that a test saves to the config are removed afterwards."""
    yield _shared_context
    host.configure(CONFIG)


@pytest.fixture
def tab(context):
    with context.new_page() as tab:
        yield tab


@pytest.fixture
def account_url(site, tab):
    """A URL whose content depends on a session cookie, which the profile has."""

    def serve_account(request):
        return make_article("account data" if "session=valid" in request.headers.get("Cookie", "") else "signed out")

    tab.goto(site.add("/sign-in", Response("Welcome", headers={"Set-Cookie": "session=valid"})))
    return site.add("/account", serve_account)


def wait_for_page(context, fragment):
    """Return the page with `fragment` that the extension opens."""

    def list_matching_pages():
        context.cookies()  # Playwright's sync API processes events only during a call.
        return [page for page in context.pages if page.url.endswith(f"/page/index.html{fragment}")]

    [page] = wait_until(list_matching_pages, 60)
    return page


def respond_in_popup(context, label):
    """Respond to the only pending request, and wait until the popup closes."""
    popup = wait_for_page(context, "#popup")
    with popup.expect_event("close"):
        get_button(popup, label).click()


def test_first_run_page_reports_connected_host(context):
    first_run_page = wait_for_page(context, "#welcome")
    expect(first_run_page.get_by_role("heading", name="Pagegate is ready")).to_be_visible()
    expect(first_run_page.get_by_role("status")).to_have_text("Connected")


def test_unlisted_hostname_is_read_after_approval_in_popup(host, context, agent, unlisted_site):
    url = unlisted_site.add("/", make_article("approved"))
    call_id = agent.start_read(url)
    popup = wait_for_page(context, "#popup")
    expect(popup.get_by_role("article")).to_contain_text(url)
    expect(popup.get_by_role("article").get_by_role("button")).to_have_text(RESPONSE_LABELS)
    assert wait_until(lambda: popup.evaluate("chrome.action.getBadgeText({})")) == "1"
    assert list_accessibility_violations(popup) == []
    assert unlisted_site.connections == 0

    respond_in_popup(context, "Always allow")
    assert "approved" in agent.finish_read(call_id)["content"]
    assert list(host.home.glob("open-*.html")) == []  # The host did not also open the loopback page.


def test_always_allow_saves_rule_preserving_config_comments(host, context, agent, unlisted_site):
    call_id = agent.start_read(unlisted_site.add("/", make_article("approved")))
    respond_in_popup(context, "Always allow")
    agent.finish_read(call_id)
    saved_config = host.config_file.read_text()
    assert tomllib.loads(saved_config)["tool_settings"]["web_retrieve"]["allowed_hosts"] == ["127.0.0.1", "127.0.0.2"]
    assert [line for line in saved_config.splitlines()[1:] if "127.0.0.2" not in line] == CONFIG.splitlines()
    assert "second page" in agent.read_page(unlisted_site.add("/more", make_article("second page")))["content"]


def test_deny_has_no_side_effects(host, context, agent, unlisted_site):
    original_config = host.config_file.read_text()
    call_id = agent.start_read(unlisted_site.add("/", make_article("unread")))
    respond_in_popup(context, "Deny")
    assert agent.finish_read(call_id)["code"] == "user_denied"
    assert (unlisted_site.connections, host.config_file.read_text()) == (0, original_config)


def test_only_extension_page_can_grant_signed_in_read(context, agent, owner, site, tab, account_url):
    call_id = agent.start_read(account_url, signed_in=True)
    expect(wait_for_page(context, "#popup").get_by_role("article")).to_contain_text("Signed in as you")

    tab.goto(owner.call("page_link"))
    expect(tab.get_by_role("article").get_by_role("button")).to_have_text(["Deny"])
    [request] = owner.list_requests()
    assert "only on the extension's page" in tab.evaluate(RESPOND_SCRIPT, request["id"])["error"]["message"]
    assert "/account" not in site.paths

    respond_in_popup(context, "Allow once")
    assert "account data" in agent.finish_read(call_id)["content"]


def test_signed_in_read_requires_approval_after_revocation(context, agent, site, tab, account_url):
    call_id = agent.start_read(account_url, signed_in=True)
    page_url = wait_for_page(context, "#popup").url.partition("#")[0]
    respond_in_popup(context, "Allow for 1 hour")
    assert "account data" in agent.finish_read(call_id)["content"]

    tab.goto(page_url)
    tab.get_by_role("button", name=f"Revoke {site.base}").click()
    expect(tab.get_by_role("heading", name="Signed in as you")).to_be_hidden()
    call_id = agent.start_read(account_url, signed_in=True)
    respond_in_popup(context, "Deny")
    assert agent.finish_read(call_id)["code"] == "user_denied"


def test_first_run_page_shows_instructions_until_host_is_registered(playwright, unstarted_host, tmp_path):
    profile_directory = tmp_path / "profile"
    unstarted_host.env["HOME"] = str(tmp_path)
    extension_directory = get_extension_dir()
    flags = [f"--load-extension={extension_directory}", f"--disable-extensions-except={extension_directory}"]
    with playwright.chromium.launch_persistent_context(
        profile_directory,
        executable_path=find_chromium(None),
        args=[*get_offline_flags(), *flags],
        env=unstarted_host.env,
    ) as context:
        first_run_page = wait_for_page(context, "#welcome")
        instructions = first_run_page.get_by_role("region", name="The Pagegate host is not connected")
        expect(instructions).to_contain_text("pagegate install")
        expect(instructions.locator("#connection-error")).to_be_visible()
        expect(first_run_page.get_by_role("heading", name="Pagegate is ready")).to_be_hidden()

        result = unstarted_host.run("install", "--browser", "chromium", "--profile-dir", profile_directory)
        assert result.returncode == 0
        # Equivalent to "Check again", which the background script's own retry may already have hidden.
        first_run_page.reload()
        expect(first_run_page.get_by_role("heading", name="Pagegate is ready")).to_be_visible()
