"""The headless browser starts on demand, recovers from crashes, and leaves no process or file behind."""

import asyncio
import socket
import tempfile
import threading
import time
from contextlib import suppress
from pathlib import Path
from signal import SIGABRT

import psutil
import pytest

from pagegate.browser.headless.process import ChromiumProcess, find_chromium
from pagegate.browser.headless.profile import LaunchOptions
from pagegate.browser.headless.renderer import MAX_OPEN_PAGES, HeadlessRenderer
from pagegate.core.errors import Failure
from pagegate.core.urls import parse_url
from support.consent import create_authorizer, create_consent
from support.host import POLICY, Host, wait_until
from support.processes import has_exited
from support.site import Response, make_article

pytestmark = pytest.mark.browser

BLOCKED_PAGE = "<p>Waiting<script>fetch('/blocked')</script>"


class BlockingRoute:
    """Keeps each request open until the browser disconnects or `released` is set."""

    def __init__(self):
        self.handlers = []
        self.released = threading.Event()

    def __call__(self, handler):
        self.handlers.append(handler)
        handler.connection.settimeout(0.05)
        while not self.released.is_set():
            with suppress(TimeoutError):
                if not handler.connection.recv(1):
                    break
        self.handlers.remove(handler)
        return make_article("Released")


@pytest.fixture
def blocking_route(site):
    blocking_route = BlockingRoute()
    site.add("/blocked", blocking_route)
    yield blocking_route
    blocking_route.released.set()


@pytest.fixture(scope="module")
def host(tmp_path_factory):
    with Host(tmp_path_factory.mktemp("headless process"), POLICY) as host:
        yield host


@pytest.fixture
def consent(tmp_path):
    return create_consent(tmp_path, POLICY)


def find_descendants(pid, argument):
    """Return the running descendants of `pid` whose command line contains `argument`."""
    processes = []
    for process in psutil.Process(pid).children(recursive=True):
        with suppress(psutil.Error):
            if argument in " ".join(process.cmdline()) and not has_exited(process):
                processes.append(process)
    return processes


def list_browser_processes(pid):
    return [process for driver in find_descendants(pid, "run-driver") for process in [driver, *driver.children(True)]]


def can_render(agent, site):
    url = site.add("/fine", make_article("Fine"))
    return agent.read_page(url, render_js=True, use_cache=False)["via"] == "headless"


def test_cancelled_read_closes_its_page(host, agent, site, blocking_route):
    assert can_render(agent, site)
    call_id = agent.start_read(site.add("/", Response(BLOCKED_PAGE)), render_js=True)
    wait_until(lambda: blocking_route.handlers)
    newest_renderer = max(find_descendants(host.pid, "--type=renderer"), key=psutil.Process.create_time)
    agent.notify("notifications/cancelled", requestId=call_id)
    wait_until(lambda: not blocking_route.handlers and has_exited(newest_renderer), timeout=20)


def test_read_cancelled_during_page_creation_releases_its_slot(agent, site):
    for index in range(2 * MAX_OPEN_PAGES):
        call_id = agent.start_read(site.add(f"/{index}", make_article("Cancelled")), render_js=True)
        time.sleep(0.02 * index)  # So that each read is cancelled in a different stage.
        agent.notify("notifications/cancelled", requestId=call_id)
    assert can_render(agent, site)


def test_reads_beyond_max_open_pages_are_queued(agent, site, blocking_route):
    call_ids = [agent.start_read(f"{site.base}/blocked?{n}", render_js=True) for n in range(MAX_OPEN_PAGES + 2)]
    wait_until(lambda: len(blocking_route.handlers) >= MAX_OPEN_PAGES)
    time.sleep(0.5)
    assert {handler.path for handler in blocking_route.handlers} == {f"/blocked?{n}" for n in range(MAX_OPEN_PAGES)}
    blocking_route.released.set()
    assert [agent.finish_read(call_id)["via"] for call_id in call_ids] == ["headless"] * len(call_ids)


@pytest.mark.parametrize("process_argument", ["--type=renderer", "--remote-debugging-pipe", "run-driver"])
def test_crash_affects_only_the_current_read(host, agent, site, blocking_route, process_argument):
    call_id = agent.start_read(site.add("/", Response(BLOCKED_PAGE)), render_js=True)
    wait_until(lambda: blocking_route.handlers)
    for process in find_descendants(host.pid, process_argument):
        with suppress(psutil.NoSuchProcess):
            process.kill()
    page = agent.finish_read(call_id)
    assert page["via"] == "http"
    assert page["notes"][0].startswith("Scripts were not run. The headless browser")
    assert can_render(agent, site)
    wait_until(lambda: len(find_descendants(host.pid, "run-driver")) == 1)


@pytest.fixture
def isolated_host(unstarted_host, tmp_path):
    """A running host with empty temporary and home directories, and a function that lists its leftover files."""
    with tempfile.TemporaryDirectory() as temporary_dir:  # tmp_path is too long for Chromium's socket.
        unstarted_host.env |= {
            "TMPDIR": temporary_dir,
            "HOME": str(tmp_path),
            "XDG_CONFIG_HOME": str(tmp_path / "config"),
        }
        unstarted_host.configure(POLICY)
        with unstarted_host:
            globs = [(Path(temporary_dir), "*"), (unstarted_host.home, "headless-*"), (tmp_path, "config/*")]
            yield unstarted_host, lambda: [path for directory, pattern in globs for path in directory.glob(pattern)]


@pytest.mark.parametrize("should_kill_browser", [False, True])
def test_killed_host_leaves_nothing_after_restart(isolated_host, site, blocking_route, should_kill_browser):
    host, list_read_resources = isolated_host
    with host.agent() as agent:
        agent.start_read(site.add("/", Response(BLOCKED_PAGE)), render_js=True)
        wait_until(lambda: blocking_route.handlers)
        processes = list_browser_processes(host.pid)
        targets = [psutil.Process(host.pid), *(processes if should_kill_browser else [])]
        for signal in (psutil.Process.suspend, psutil.Process.kill):  # Suspend first, so that none cleans up.
            for process in targets:
                with suppress(psutil.NoSuchProcess):
                    signal(process)
    assert len(processes) > 2
    wait_until(lambda: all(map(has_exited, processes)), timeout=60)
    host.run("start")
    assert list_read_resources() == []


def test_crashed_browser_leaves_no_files(isolated_host, site):
    host, list_read_resources = isolated_host
    with host.agent() as agent:
        assert can_render(agent, site)
        browser = min(find_descendants(host.pid, "--remote-debugging-pipe"), key=psutil.Process.create_time)
        browser.send_signal(SIGABRT)
        wait_until(lambda: has_exited(browser))
        wait_until(lambda: can_render(agent, site))
    host.run("stop")
    assert list_read_resources() == []


def test_idle_browser_releases_all_resources(consent, site, monkeypatch, tmp_path):
    monkeypatch.setenv("PAGEGATE_HOME", str(tmp_path))
    monkeypatch.setattr("pagegate.browser.headless.renderer.IDLE_TIMEOUT_SECONDS", 0.2)
    url = parse_url(site.add("/", make_article("Fine")))

    async def read_twice():
        renderer = HeadlessRenderer(consent.policy)
        for _ in range(2):
            existing_processes = list_browser_processes(None)
            response = await renderer.read(url, create_authorizer(consent), True)
            new_processes = set(list_browser_processes(None)) - set(existing_processes)
            assert response.is_rendered
            assert len(consent.policy.own_ports) == 1
            assert len(list(tmp_path.glob("headless-*"))) == 1
            assert len(new_processes) > 2
            await asyncio.to_thread(
                wait_until, lambda started=new_processes: not consent.policy.own_ports and all(map(has_exited, started))
            )
            assert not list(tmp_path.glob("headless-*"))

    asyncio.run(read_twice())


def test_hung_browser_is_replaced(consent, site, monkeypatch):
    url = parse_url(site.add("/", make_article("Fine")))

    async def read_page(renderer):
        return await renderer.read(url, create_authorizer(consent), True)

    async def recover_from_hang():
        renderer, existing_processes = (
            HeadlessRenderer(consent.policy),
            find_descendants(None, "--remote-debugging-pipe"),
        )
        await read_page(renderer)
        hung_processes = set(find_descendants(None, "--remote-debugging-pipe")) - set(existing_processes)
        try:
            for process in hung_processes:
                process.suspend()
            with monkeypatch.context() as patch:
                patch.setattr("pagegate.browser.headless.process.CONTEXT_TIMEOUT_SECONDS", 0.5)
                with pytest.raises(Failure, match="The headless browser failed"):
                    await read_page(renderer)
            assert (await read_page(renderer)).is_rendered
            await asyncio.to_thread(wait_until, lambda: all(map(has_exited, hung_processes)), 60)
        finally:
            for process in hung_processes:
                with suppress(psutil.NoSuchProcess):
                    process.kill()
            await renderer.close()

    asyncio.run(recover_from_hang())


def test_webrtc_is_blocked_without_content_script(consent, site):
    gather_candidates = """async ([udp, tcp]) => {
        const servers = [{urls: `stun:${udp}`}, {urls: `turn:${tcp}?transport=tcp`, username: 'a', credential: 'b'}];
        const peer = new RTCPeerConnection({iceServers: servers});
        peer.createDataChannel('x');
        await peer.setLocalDescription();
        await new Promise((resolve) => setTimeout(resolve, 1500));
        return peer.localDescription.sdp;
    }"""

    async def create_offer(udp_endpoint):
        chromium = ChromiumProcess(consent.policy, LaunchOptions(find_chromium(None), ()))
        try:
            page = await (await chromium.open_context()).new_page()
            return await page.evaluate(gather_candidates, [udp_endpoint, site.endpoint])
        finally:
            await chromium.close()

    with socket.socket(type=socket.SOCK_DGRAM) as listener:
        listener.bind(("127.0.0.1", 0))
        listener.setblocking(False)
        assert "a=candidate" not in asyncio.run(create_offer(f"127.0.0.1:{listener.getsockname()[1]}"))
        with pytest.raises(BlockingIOError):
            listener.recv(1)
    assert site.connections == 0


def test_executable_that_fails_to_start_falls_back_to_http(host, agent, site, tmp_path):
    executable = tmp_path / "browser"
    executable.write_text("#!/bin/sh\nexit 1\n")
    executable.chmod(0o755)
    host.configure(f"chromium_path = '{executable}'\n" + POLICY)
    page = agent.read_page(site.add("/", make_article("Fine")), render_js=True)
    host.configure(POLICY)
    assert page["via"] == "http"
    assert "could not be started" in page["notes"][0]
    assert can_render(agent, site)


def test_configured_path_overrides_detection_even_if_missing(tmp_path, monkeypatch):
    for name in ("brave-browser", "configured"):
        (tmp_path / name).touch(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    assert find_chromium(None) == tmp_path / "brave-browser"
    assert find_chromium(tmp_path / "configured") == tmp_path / "configured"
    assert find_chromium(tmp_path / "missing") is None


@pytest.fixture
def installed_browsers(tmp_path, monkeypatch):
    """One executable of each supported browser, in the default order of preference. No other can be found."""
    executables = [tmp_path / name for name in ("chromium", "google-chrome", "microsoft-edge", "brave-browser")]
    for executable in executables:
        executable.touch(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr("pagegate.browser.headless.process.list_default_executables", lambda *_: [])
    return executables


def test_browsers_are_found_in_order_of_preference(installed_browsers):
    for executable in installed_browsers:
        assert find_chromium(None) == executable
        executable.unlink()
    assert find_chromium(None) is None


@pytest.mark.usefixtures("installed_browsers")
@pytest.mark.parametrize(
    ("attached_name", "expected"),
    [
        ("Google Chrome", "google-chrome"),
        ("Microsoft Edge", "microsoft-edge"),
        ("Brave", "brave-browser"),
        ("Firefox", "chromium"),
    ],
)
def test_attached_browser_is_preferred(attached_name, expected):
    assert find_chromium(None, attached_name).name == expected


def test_attached_browser_without_executable_is_skipped(installed_browsers):
    installed_browsers[-1].unlink()
    assert find_chromium(None, "Brave") == installed_browsers[0]


def test_configured_path_overrides_attached_browser(installed_browsers):
    assert find_chromium(installed_browsers[1], "Brave") == installed_browsers[1]
