"""How `doctor` and `status` report a browser's `incognito_blocker`."""

from contextlib import nullcontext

import pytest

from pagegate.cli.daemon import format_status
from pagegate.core.errors import SetupError
from pagegate.doctor.browser_checks import check_render


def make_browser(incognito_blocker, is_serving=True):
    return {"name": "Chromium", "serving": is_serving, "error": None, "incognito_blocker": incognito_blocker}


class FakeOwner:
    """The owner API of a host whose last browser has `blocker_after_render` once a self-test has run."""

    def __init__(self, *browsers, render_error=None, blocker_after_render=None):
        self.browsers = browsers
        self.render_error = render_error
        self.blocker_after_render = blocker_after_render
        self.render_count = 0

    def connect(self):
        return nullcontext(self)

    def call(self, method, **_):
        if method == "status":
            return {"browsers": self.browsers}
        assert method == "self_test"
        self.render_count += 1
        self.browsers[-1]["incognito_blocker"] = self.blocker_after_render
        if self.render_error:
            raise SetupError(self.render_error)
        return True


@pytest.mark.parametrize(
    ("blocker", "expected_remedy"),
    [
        ("not_allowed", 'Details under Pagegate and switch on "Allow in Incognito"'),
        ("proxy_controlled", "chrome://policy"),
    ],
)
def test_blocker_replaces_the_render_check_with_a_note(blocker, expected_remedy):
    owner = FakeOwner(make_browser(blocker))
    result = check_render(owner.connect)
    assert (result.name, result.state, owner.render_count) == ("render", "note", 0)
    for fragment in (expected_remedy, "minimized incognito window", "headless instance", "Signed-in reads do not need"):
        assert fragment in result.remedy


def test_blocker_of_a_browser_that_is_not_serving_is_ignored():
    owner = FakeOwner(make_browser("not_allowed", is_serving=False), make_browser(None))
    assert check_render(owner.connect).state == "ok"


def test_render_that_fails_on_the_users_incognito_window_is_a_note():
    owner = FakeOwner(make_browser(None), render_error="unavailable", blocker_after_render="user_window")
    result = check_render(owner.connect)
    assert result.state == "note"
    assert "Close your incognito windows" in result.remedy


def test_stale_user_window_blocker_does_not_skip_the_render():
    assert check_render(FakeOwner(make_browser("user_window")).connect).state == "ok"


def test_render_failure_without_a_blocker_is_broken():
    result = check_render(FakeOwner(make_browser(None), render_error="The tab crashed.").connect)
    assert (result.state, result.detail) == ("broken", "The tab crashed.")


@pytest.mark.parametrize(
    ("blocker", "expected"),
    [
        (None, "Chromium"),
        ("not_allowed", 'Chromium (anonymous pages render headless: "Allow in Incognito" is off)'),
        ("proxy_controlled", "controls the proxy)"),
        ("user_window", "incognito window open)"),
    ],
)
def test_status_shows_the_blocker(blocker, expected):
    assert format_status({"browsers": [make_browser(blocker)]}).endswith(expected)
