"""One browser of each kind serves all tests that do not break it."""

import json
import threading
from contextlib import ExitStack

import pytest

from support.browsers import PUBLIC_SUFFIX_HOSTNAME, Chromium, Firefox
from support.dns import FakeDnsHost
from support.host import POLICY, wait_until
from support.pages import ExtensionReader
from support.site import make_article
from support.tls import create_server_context

# Chromium's own DNS records, which only signed-in reads use. Each test sets the host's.
CHROMIUM_DNS_RECORDS = {
    PUBLIC_SUFFIX_HOSTNAME: "127.0.0.1",
    "public.test": "127.0.0.1",
    "denied.test": "127.0.0.3",
    "denied.test.": "127.0.0.3",
    "inside.test": "127.0.0.9",
}
PUBLIC_ADDRESS_FLAG = "--ip-address-space-overrides=127.0.0.7:0=public"  # For Chromium's Local Network Access.


def close_first_run_page(browser):
    """It would otherwise render the activity list again after every read."""
    list_pages = "chrome.runtime.getContexts({contextTypes: ['TAB']})"
    [tab_id] = wait_until(
        lambda: [
            page["tabId"] for page in browser.evaluate_in_extension(list_pages) if "#welcome" in page["documentUrl"]
        ]
    )
    browser.evaluate_in_extension(f"chrome.tabs.remove({tab_id})")


@pytest.fixture(scope="session")
def _get_shared_browser(tmp_path_factory):
    """Start each browser on first use."""
    with ExitStack() as stack:
        browsers = {}

        def get_browser(kind):
            if kind not in browsers:
                host = stack.enter_context(FakeDnsHost(tmp_path_factory.mktemp(kind)))
                browsers[kind] = stack.enter_context(
                    Firefox(host)
                    if kind == "firefox"
                    else Chromium(host, PUBLIC_ADDRESS_FLAG, names=CHROMIUM_DNS_RECORDS)
                )
                close_first_run_page(browsers[kind])
            return browsers[kind]

        yield get_browser


@pytest.fixture(params=["chromium", "firefox"])
def browser(request, _get_shared_browser):
    """A browser with its own host, and no grants or approval requests."""
    browser = _get_shared_browser(request.param)
    browser.host.configure(POLICY)
    browser.host.set_dns_records({})
    yield browser
    browser.host.configure(POLICY)
    with browser.host.owner() as owner:
        owner.call("deny_all")
    wait_until(lambda: not browser.get_state()["requests"])
    for grant in browser.get_state()["grants"]:
        if grant["key"] in ("timed", "signed_in", "pass_through", "signed_in_denied"):
            browser.call_owner_api("revoke", key=grant["key"], host=grant["host"], tool=grant["tool"])


@pytest.fixture
def reader(browser):
    with browser.host.agent() as agent:
        yield ExtensionReader(agent)


@pytest.fixture
def grant(browser):
    """Store a signed-in grant directly, which is much faster than opening the approval window."""

    def grant_site(site):
        new_grant = json.dumps({"key": "signed_in", "host": site.base, "expires": None})
        browser.evaluate_in_extension(
            f"chrome.storage.local.get({{grants: []}}).then(({{grants}}) =>"
            f" chrome.storage.local.set({{grants: [...grants, {new_grant}]}}))"
        )
        site.requests.clear()

    return grant_site


@pytest.fixture(params=["anonymous", "signed in"])
def identity(request, site, grant):
    """The read options for each identity, with `site` granted if necessary."""
    if request.param == "anonymous":
        return {}
    grant(site)
    return {"signed_in": True}


@pytest.fixture(params=["http", "https"])
def make_scheme_site(request, make_site):
    """Runs the test for each scheme. The browsers trust the certificates."""

    def make(address="127.0.0.1", hostname=None):
        tls = create_server_context(hostname or address) if request.param == "https" else None
        return make_site(address, tls=tls, hostname=hostname)

    return make


@pytest.fixture
def release_stalled(site):
    """Adds /stall to `site`. It responds only when the test ends or calls this function."""
    released = threading.Event()
    site.add("/stall", lambda request: released.wait(120) and make_article(f"Released {request.path}"))
    yield released.set
    released.set()
