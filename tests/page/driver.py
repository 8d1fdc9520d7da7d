"""Playwright helpers for the confirmation page."""

from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import expect, sync_playwright

from pagegate.browser.headless.process import find_chromium
from support.browsers import get_offline_flags

AXE_SCRIPT_PATH = Path(__file__).parents[2] / "node_modules/axe-core/axe.min.js"
RESPONSE_LABELS = ["Allow once", "Allow for 1 hour", "Always allow", "Deny", "Always deny"]

expect.set_options(timeout=30_000)


@contextmanager
def launch_chromium():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=find_chromium(None), args=get_offline_flags())


def get_button(parent, label):
    return parent.get_by_role("button", name=label, exact=True)


def list_accessibility_violations(page):
    expect(page.locator("button:disabled")).to_have_count(0)  # axe-core skips disabled buttons.
    page.evaluate("Promise.all(document.getAnimations().map((animation) => animation.finished)).then(() => {})")
    if not page.evaluate("'axe' in window"):
        page.evaluate(f"() => {{ {AXE_SCRIPT_PATH.read_text()} }}")
    violations = page.evaluate("axe.run({ preload: false }).then((results) => results.violations)")
    return [(violation["id"], node["html"]) for violation in violations for node in violation["nodes"]]


class FakeBackground:
    """Runs the page as an extension page, with a fake of the background script that the test controls."""

    def __init__(self, page, page_url):
        self._page = page
        self._page_url = page_url
        page.add_init_script(path=Path(__file__).with_name("fake_background.js"))

    def open_page(self, state, fragment=""):
        self._page.goto(self._page_url + fragment)
        self.push_state(state)

    def push_state(self, state):
        self._page.evaluate("(params) => fakeBackground.sendMessage({ method: 'state', params })", state)

    def set_error(self, message):
        """Make later calls fail with `message`, or succeed if it is None."""
        self._page.evaluate("(message) => { fakeBackground.errorMessage = message }", message)

    def disconnect_port(self):
        self._page.evaluate("fakeBackground.disconnectPort()")

    @property
    def calls(self):
        """The [method, params] of each RPC call from the page."""
        return self._page.evaluate("fakeBackground.calls")

    @property
    def created_tab_urls(self):
        return self._page.evaluate("fakeBackground.createdTabUrls")

    @property
    def is_window_closed(self):
        return self._page.evaluate("fakeBackground.isWindowClosed")
