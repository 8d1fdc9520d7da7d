"""Anonymous reads in headed Chromium, under a real window manager."""

import os
import re
import subprocess
from contextlib import ExitStack, contextmanager

import pytest

from support.browsers import Chromium
from support.host import POLICY, Host, wait_until
from support.pages import ExtensionReader, make_script_page

pytestmark = pytest.mark.browser

READ_COUNT = 50


@contextmanager
def run_process(*command, **options):
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True, **options) as process:
        try:
            yield process
        finally:
            process.terminate()


def list_window_ids(display, property_name):
    output = subprocess.run(
        ["xprop", "-display", display, "-root", property_name], capture_output=True, text=True
    ).stdout
    return set(re.findall(r"0x[0-9a-f]{2,}", output))


@pytest.fixture
def display(tmp_path):
    with ExitStack() as stack:
        server = stack.enter_context(
            run_process("Xvfb", "-displayfd", "1", "-nolisten", "tcp", "-screen", "0", "1280x900x24")
        )
        display = f":{server.stdout.readline().strip()}"
        stack.enter_context(run_process("openbox", env=os.environ | {"DISPLAY": display, "HOME": str(tmp_path)}))
        wait_until(lambda: list_window_ids(display, "_NET_SUPPORTING_WM_CHECK"))
        yield display


def test_incognito_windows_leave_focus_and_window_list_unchanged(display, site, tmp_path):
    url = site.add("/", make_script_page("focus(); show('Built')", "<input autofocus>"))
    with Host(tmp_path / "home", POLICY) as host, Chromium(host, display=display) as browser, host.agent() as agent:
        user_window_ids = wait_until(lambda: list_window_ids(display, "_NET_ACTIVE_WINDOW"))
        browser.evaluate_in_extension(
            "window.createdCount = 0, chrome.windows.onCreated.addListener(({incognito}) => createdCount += incognito)"
        )
        with run_process("xprop", "-display", display, "-root", "-spy", "_NET_ACTIVE_WINDOW") as focus_log:
            for _ in range(READ_COUNT):
                assert "Built" in ExtensionReader(agent).read_text(url)
            wait_until(lambda: browser.evaluate_in_extension("createdCount") > READ_COUNT)
            wait_until(lambda: list_window_ids(display, "_NET_CLIENT_LIST") == user_window_ids)
            focus_log.terminate()
            assert set(re.findall(r"0x[0-9a-f]+", focus_log.stdout.read())) == user_window_ids
        assert browser.list_incognito_tabs() == []
