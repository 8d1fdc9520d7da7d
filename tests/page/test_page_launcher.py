"""When the host opens the confirmation page, and with which program."""

import os

import pytest

from pagegate.server.page_launcher import CLOSE_COOLDOWN_SECONDS, LaunchThrottle
from pagegate.server.page_links import LINK_LIFETIME_SECONDS
from support.host import NO_BROWSER, POLICY, wait_until

# Sets of (request id, expiry time).
ONE_REQUEST = {("one", 600.0)}
TWO_REQUESTS = {("one", 600.0), ("two", 601.0)}


def create_fake_browser(directory, name):
    """Create an executable that only logs its arguments. Return a function that lists them, one string per launch."""
    executable, log_file = directory / name, directory / f"{name}.txt"
    executable.write_text(f'#!/bin/sh\necho "$@" >> "{log_file}"\n')
    executable.chmod(0o755)
    log_file.touch()
    return lambda: log_file.read_text().splitlines()


@pytest.fixture
def list_launches(unstarted_host, tmp_path):
    """Also removes the display and every other program from the host's environment, so no real browser can start."""
    unstarted_host.env = {name: value for name, value in unstarted_host.env.items() if "DISPLAY" not in name}
    unstarted_host.env |= {"BROWSER": "fake-browser", "PATH": str(tmp_path), "TERM": "xterm"}
    return create_fake_browser(tmp_path, "fake-browser")


def test_many_requests_launch_browser_once(unstarted_host, list_launches):
    unstarted_host.configure("approval_timeout = 0\n" + NO_BROWSER + POLICY)
    with unstarted_host, unstarted_host.agent() as agent:
        for index in range(10):
            assert agent.read_page(f"https://host{index}.example/")["code"] == "approval_pending"
            wait_until(list_launches)
        [redirect_file] = unstarted_host.home.glob("*.html")
        assert list_launches() == [redirect_file.as_uri()]


def test_link_is_passed_to_browser_in_private_file(unstarted_host, list_launches):
    unstarted_host.configure("approval_timeout = 0\n" + NO_BROWSER + POLICY)
    with unstarted_host, unstarted_host.agent() as agent:
        agent.read_page("https://unlisted.example/")
        launches = wait_until(list_launches)
        [redirect_file] = unstarted_host.home.glob("*.html")
        assert launches == [redirect_file.as_uri()]
        assert f"http://127.0.0.1:{unstarted_host.port}/page/index.html#link=" in redirect_file.read_text()
        assert redirect_file.stat().st_mode & 0o077 == 0


def test_ui_opens_redirect_file_without_running_host(unstarted_host, list_launches):
    result = unstarted_host.run("ui")
    [redirect_file] = unstarted_host.home.glob("*.html")
    assert (result.returncode, result.stdout) == (0, "")
    assert wait_until(list_launches) == [redirect_file.as_uri()]


def test_ui_never_launches_text_browser(unstarted_host, list_launches, tmp_path):
    list_lynx_launches = create_fake_browser(tmp_path, "lynx")
    unstarted_host.env["BROWSER"] = os.pathsep.join(["lynx", f"{tmp_path}/lynx -dump %s"])
    result = unstarted_host.run("ui")
    assert (result.returncode, list_lynx_launches()) == (0, [])
    assert "#link=" in result.stdout or "--print-url" in result.stderr


def test_ui_print_url_launches_no_browser(unstarted_host, list_launches):
    result = unstarted_host.run("ui", "--print-url")
    assert result.stdout.startswith(f"http://127.0.0.1:{unstarted_host.port}/page/index.html#link=")
    assert (result.stderr, list_launches()) == ("", [])


@pytest.mark.parametrize("interface", ["extension", "terminal", "page"])
def test_already_displayed_request_causes_no_launch(interface):
    throttle = LaunchThrottle()
    assert not throttle.should_launch(ONE_REQUEST, [interface], 0)
    assert not throttle.should_launch(ONE_REQUEST, [], 1)
    assert not throttle.should_launch(ONE_REQUEST, [], 500)
    assert throttle.should_launch(TWO_REQUESTS, [], 501)


def test_no_second_launch_until_first_link_expires():
    throttle = LaunchThrottle()
    assert throttle.should_launch(ONE_REQUEST, [], 0)
    assert not throttle.should_launch(TWO_REQUESTS, [], LINK_LIFETIME_SECONDS - 1)
    assert throttle.should_launch(TWO_REQUESTS, [], LINK_LIFETIME_SECONDS)


@pytest.mark.parametrize(("pending_requests", "expected_delay"), [(set(), 0), (ONE_REQUEST, CLOSE_COOLDOWN_SECONDS)])
def test_closing_page_with_pending_requests_delays_next_launch(pending_requests, expected_delay):
    throttle = LaunchThrottle()
    throttle.should_launch(ONE_REQUEST, [], 0)
    throttle.should_launch(pending_requests, ["page"], 1)
    assert not throttle.should_launch(pending_requests, [], 2)
    assert next(now for now in range(2, 1000) if throttle.should_launch(TWO_REQUESTS, [], now)) == 2 + expected_delay
