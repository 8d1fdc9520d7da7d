import pytest

from page.driver import FakeBackground, launch_chromium


@pytest.fixture(scope="module")
def browser_without_extension():
    """Not session-scoped: while Playwright's sync API runs, no other test can start an event loop."""
    with launch_chromium() as browser:
        yield browser


@pytest.fixture
def page(browser_without_extension):
    """A new tab. An uncaught JavaScript error in it fails the test."""
    page_errors = []
    with browser_without_extension.new_context(viewport={"width": 720, "height": 1400}) as context:
        page = context.new_page()
        page.on("pageerror", page_errors.append)
        yield page
    assert not page_errors


@pytest.fixture
def background(host, page):
    return FakeBackground(page, f"http://127.0.0.1:{host.port}/page/index.html")
