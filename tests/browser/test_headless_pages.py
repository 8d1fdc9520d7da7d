"""The results of the headless renderer."""

import gzip
import os
import socket
import struct
import threading

import pytest

from support.apps import ENTRY_POINTS, ROWS, serve_app
from support.host import POLICY, Host
from support.pages import LATE_FRAMES, LATE_WORK, add_late_frame_page, add_late_work_page, delay_response
from support.site import Response, make_article, make_redirect

pytestmark = pytest.mark.browser

SHELL_HTML = """<!doctype html><title>Tides</title><main id=app>Loading</main><script>
const show = (text = 'Built by ' + 'a script') => app.innerHTML = `<h1>Tides</h1><p>${text}. `
  + 'The harbour office posts new water levels every morning for the week ahead. '.repeat(8);
%s</script>"""


@pytest.fixture(scope="module")
def _running_host(tmp_path_factory):
    host = Host(tmp_path_factory.mktemp("headless pages"))
    bin_dir = host.home / "bin"  # Stubs for the commands with which Chromium opens another application.
    bin_dir.mkdir()
    for name in ("xdg-email", "xdg-open"):
        (bin_dir / name).write_text(f'#!/bin/sh\necho "$1" >> "{host.home}/opened-urls"\n')
        (bin_dir / name).chmod(0o755)
    host.env["PATH"] = f"{bin_dir}{os.pathsep}{host.env['PATH']}"
    with host:
        yield host


@pytest.fixture
def host(_running_host):
    _running_host.configure(POLICY)
    return _running_host


@pytest.fixture
def stalled_route():
    """Does not respond until the test ends."""
    finished = threading.Event()
    yield lambda _: finished.wait() and None
    finished.set()


def render_page(agent, url, **arguments):
    page = agent.read_page(url, render_js=True, **arguments)
    assert page.get("via") == "headless", page
    return page


def test_automatically_rendered_shell_is_cached(agent, site):
    site.add("/data", delay_response(Response("From the API", "text/plain"), 0.7))
    url = site.add("/", Response(SHELL_HTML % "fetch('/data').then((response) => response.text()).then(show)"))
    page = agent.read_page(url)
    assert (page["via"], page["status"], page["title"], page["notes"]) == ("headless", 200, "Tides", [])
    assert "From the API" in page["content"]
    assert agent.read_page(url)["cached"]


@pytest.mark.parametrize("framework", ENTRY_POINTS)
def test_framework_application_is_complete(agent, site, framework):
    content = render_page(agent, serve_app(site, framework), full_page=True)["content"]
    assert [text for text in (f"Tides by {framework}", *ROWS) if text not in content] == []


def test_no_store_page_is_not_cached(agent, site):
    url = site.add("/", Response(SHELL_HTML % "show()", headers={"Cache-Control": "no-store"}))
    assert [render_page(agent, url)["cached"] for _ in range(2)] == [False, False]


def test_dynamic_import_is_awaited(agent, site):
    site.add("/first.js", delay_response(Response("import('/second.js')", "text/javascript"), 0.7))
    site.add("/second.js", delay_response(Response("show('From a module')", "text/javascript"), 0.7))
    url = site.add("/", Response(SHELL_HTML % "show(); onload = () => import('/first.js')"))
    assert "From a module" in render_page(agent, url)["content"]


def test_text_from_dedicated_worker_is_awaited(agent, site):
    site.add("/data", delay_response(Response("From a worker", "text/plain"), 0.3))
    worker_source = "onmessage = async ({data}) => postMessage(await (await fetch(data)).text())"
    site.add("/worker.js", Response(worker_source, "text/javascript"))
    script = """show(); const worker = new Worker('/worker.js');
    worker.onmessage = ({data}) => show(data); worker.postMessage('/data')"""
    page = render_page(agent, site.add("/", Response(SHELL_HTML % script)))
    assert "From a worker" in page["content"]
    assert page["notes"] == []


def test_only_visible_text_of_closed_shadow_root_is_returned(agent, site):
    script = """show(); const shadowHost = app.appendChild(document.createElement('div'));
    shadowHost.attachShadow({mode: 'closed'}).innerHTML =
      '<style>i {display: none}</style><p>Shadow text <i>Invisible</i>'"""
    content = render_page(agent, site.add("/", Response(SHELL_HTML % script)))["content"]
    assert "Shadow text" in content
    assert "Invisible" not in content


def test_only_html_frames_are_returned(agent, site):
    site.add("/touched", Response("<p>Touched"))
    site.add("/moving", Response("<script>setTimeout(() => location = '/moved', 400)</script>"))
    site.add("/moved", Response("<p id=p></p><script>setTimeout(() => p.append('Moved'), 300)</script>"))
    site.add("/inert", Response("<p>Inert"))
    site.add("/pdf", Response(b"%PDF-1.4", "application/pdf"))
    site.add("/broken", lambda _: None)
    frames = ["/touched", "/moving", "/inert sandbox", "/pdf", "data:application/pdf,%25PDF-1.4", "/broken"]
    markup = "".join(f"<iframe src={frame}></iframe>" for frame in frames) + "<script>frames[0].name</script>"
    page = render_page(agent, site.add("/", Response(markup)), full_page=True)
    assert (page["content"].split(), page["notes"]) == (["Touched", "Moved", "Inert"], [])


@pytest.mark.parametrize("script", LATE_WORK.values(), ids=LATE_WORK)
def test_work_started_after_load_is_awaited(agent, site, script):
    assert "Spring tide" in render_page(agent, add_late_work_page(site, script), full_page=True)["content"]


@pytest.mark.parametrize("script", LATE_FRAMES.values(), ids=LATE_FRAMES)
def test_slow_frame_added_after_load_is_awaited(agent, site, script):
    page = render_page(
        agent, add_late_frame_page(site, script, delay_response(make_article("Framed"), 1.2)), full_page=True
    )
    assert "Framed" in page["content"] and page["notes"] == []


def test_visible_srcdoc_frame_is_returned_once(agent, site):
    frames = [
        "srcdoc=Plain",
        "sandbox srcdoc=Inert",
        "sandbox=allow-scripts srcdoc=Isolated",
        "hidden sandbox srcdoc=Invisible",
    ]
    markup = "".join(f"<iframe {frame}></iframe>" for frame in frames)
    page = render_page(agent, site.add("/", Response(markup)), full_page=True)
    assert (page["content"].split(), page["notes"]) == (["Plain", "Inert", "Isolated"], [])


def test_frame_with_error_status_is_omitted(agent, site):
    site.add("/fine", Response("<p>Fine"))
    site.add("/missing", Response("<p>Missing<iframe src=/fine></iframe>", status=404))
    site.add("/failing", Response("<p>Failing", status=500))
    site.add("/moved", make_redirect("/failing"))
    site.add("/recovering", Response("<script>location = '/fine'</script>", status=503))
    markup = "".join(f"<iframe src=/{name}></iframe>" for name in ("fine", "missing", "failing", "moved", "recovering"))
    page = render_page(agent, site.add("/", Response(markup)), full_page=True)
    assert (page["content"].split(), page["notes"]) == (["Fine", "Fine"], [])


def test_page_sandboxed_without_scripts_is_idle_after_load(agent, site):
    page = render_page(
        agent, site.add("/", Response(make_article("Inert").body, headers={"Content-Security-Policy": "sandbox"}))
    )
    assert "Inert" in page["content"]
    assert page["notes"] == []


def test_latin1_script_reads_url_fragment(agent, site):
    body = (SHELL_HTML % "show('Marées ' + location.hash)").encode("latin-1")
    url = site.add("/", Response(body, "text/html; charset=iso-8859-1"))
    assert "Marées #/spring" in render_page(agent, url + "#/spring")["content"]


def test_cookie_challenge_with_reload_is_passed(agent, site):
    challenge = Response("<script>document.cookie = 'passed=1'; location.reload()</script>", status=503)
    url = site.add("/", lambda request: make_article("Authorized") if request.headers["Cookie"] else challenge)
    page = render_page(agent, url + "#part")
    assert page["status"] == 200
    assert "Authorized" in page["content"]


def test_no_state_is_shared_between_reads(agent, site):
    site.add("/cached", lambda _: Response(str(site.paths.count("/cached")), headers={"Cache-Control": "max-age=600"}))
    script = """const found = `[${document.cookie}${localStorage.note ?? ''}]`; localStorage.note = 'kept';
    fetch('/cached').then((response) => response.text())
      .then((count) => show(`Found ${found.length - 2} in ${count}`))"""
    render_page(agent, site.add("/", Response(SHELL_HTML % script, headers={"Set-Cookie": "id=1; Max-Age=600"})))
    assert "Found 0 in 2" in render_page(agent, site.add("/again", Response(SHELL_HTML % script)))["content"]


def test_image_loads_without_any_media_request(agent, site):
    markup = "<style>@font-face {font-family: x; src: url(/font)} * {font-family: x}</style><video src=/video></video>"
    script = "const image = new Image(); image.src = '/photo'; image.decode().then(() => show(image.width + ' wide'))"
    url = site.add("/", Response(SHELL_HTML % script + markup))
    assert "300 wide" in render_page(agent, url)["content"]
    assert set(site.paths) <= {"/", "/favicon.ico"}


@pytest.mark.parametrize("body", ["<p>No such page", ""])
def test_error_status_is_reported_without_second_request(agent, site, body):
    page = agent.read_page(site.add("/", Response(body, status=404)), render_js=True)
    assert (page["code"], site.paths.count("/")) == ("http_status", 1)
    assert "404" in page["error"]


@pytest.mark.parametrize(
    "response",
    [
        Response("Plain tides", "text/plain"),
        Response("Plain tides", ""),
        Response("<p>Plain tides", headers={"Content-Disposition": "attachment"}),
    ],
)
def test_non_html_response_falls_back_to_http(agent, site, response):
    page = agent.read_page(site.add("/", make_redirect(site.add("/file", response))), render_js=True)
    assert page["via"] == "http"
    assert "Plain tides" in page["content"]


def test_closed_connection_fails_as_network(agent, site):
    assert agent.read_page(site.add("/", lambda _: None), render_js=True)["code"] == "network"


def test_document_reset_after_commit_fails_as_network(agent, site):
    """Without a Content-Length, only the reset shows that the body is incomplete."""
    committed = threading.Event()

    def send_truncated_body(handler):
        handler.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\n\r\n")
        handler.wfile.write(f"{make_article('The first half').body}<script>fetch('/committed')</script>".encode())
        committed.wait(30)
        handler.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        os.close(handler.connection.detach())

    site.add("/committed", lambda _: committed.set() or Response())
    assert agent.read_page(site.add("/", send_truncated_body), render_js=True).get("code") == "network"


TRUNCATED_RESPONSES = {
    "no body": b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\nContent-Length: 5000\r\n\r\n",
    "partial body": b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\nContent-Length: 5000\r\n\r\n<p>Partial",
    "partial chunk": b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\nTransfer-Encoding: chunked\r\n\r\nfff\r\n<p>",
    "partial body without type": b"HTTP/1.1 200 OK\r\nContent-Length: 5000\r\n\r\n<p>Partial",
}


@pytest.mark.parametrize("raw_response", TRUNCATED_RESPONSES.values(), ids=TRUNCATED_RESPONSES)
def test_document_truncated_before_commit_fails_as_network(agent, site, raw_response):

    def send_raw_response(handler):
        handler.wfile.write(raw_response)

    page = agent.read_page(site.add("/", send_raw_response), render_js=True)
    assert page.get("code") == "network", page


@pytest.mark.parametrize("raw_response", TRUNCATED_RESPONSES.values(), ids=TRUNCATED_RESPONSES)
def test_document_truncated_before_commit_does_not_wait_for_deadline(agent, site, raw_response):
    """Only the browser's response is truncated, so the note of the HTTP fallback has the renderer's error."""

    def truncate_for_browser(handler):
        if "Chrome" not in handler.headers["User-Agent"]:
            return make_article("Complete")
        handler.wfile.write(raw_response)
        return None

    page = agent.read_page(site.add("/", truncate_for_browser), render_js=True)
    assert page["via"] == "http"
    assert f"The browser's connection to {site.endpoint} failed" in page["notes"][0]


def test_page_stays_after_dialogs_or_download(agent, site):
    site.add("/file", Response("x", "application/zip", headers={"Content-Disposition": "attachment"}))
    script = "alert(1); confirm(2); print(); show(); onbeforeunload = (e) => e.preventDefault(); location = '/file'"
    page = render_page(agent, site.add("/", Response(SHELL_HTML % script)))
    assert page["final_url"] == site.base + "/"
    assert "Built by a script" in page["content"]


@pytest.mark.parametrize(
    "markup", ["<script>location = 'mailto:a@b.test'</script>", "<iframe src=mailto:a@b.test>", "<iframe src=/mail>"]
)
def test_mailto_url_starts_no_application(host, agent, site, markup):
    site.add("/mail", make_redirect("mailto:a@b.test"))
    assert (
        "Built by a script"
        in render_page(agent, site.add("/", Response(SHELL_HTML % "setTimeout(show, 500)" + markup)))["content"]
    )
    assert not (host.home / "opened-urls").exists()


@pytest.mark.parametrize(
    "response",
    [
        Response(gzip.compress(b"<p>Short<!--" + b" " * 3_000_000), headers={"Content-Encoding": "gzip"}),
        Response(SHELL_HTML % "show('word '.repeat(30_000))"),
        Response(SHELL_HTML % "app.innerHTML = `<p title=${'x'.repeat(2000)}>Short`.repeat(100)"),
    ],
    ids=["sent", "text", "markup"],
)
def test_page_over_max_content_length_fails_as_too_large(host, agent, site, response):
    host.configure("max_content_length = 100_000\n" + POLICY)
    assert agent.read_page(site.add("/", response), render_js=True)["code"] == "too_large"
    assert site.paths.count("/") == 1


def test_page_that_is_never_idle_returns_partial_text(host, agent, site, stalled_route):
    render_page(agent, site.add("/warm", make_article("Warm")))
    host.configure("timeout = 10\n" + POLICY)
    site.add("/never", stalled_route)
    scripts = {
        "/growing": "show(); setInterval(() => app.append('more '), 30)",
        "/hanging": "show(); setInterval(() => { for (;;); }, 10)",
        "/stalled": "show(); document.write('<script src=/never></' + 'script>')",
    }
    urls = [site.add(path, Response(SHELL_HTML % script)) for path, script in scripts.items()]
    *partial_pages, stalled_page = agent.call("web_retrieve", urls=[*urls, site.base + "/never"], render_js=True)[
        "pages"
    ]
    for page in partial_pages:
        assert "Built by a script" in page.get("content", ""), page
        assert "parts may be missing" in page["notes"][0]
    assert stalled_page["code"] == "timeout"


def test_push_state_loop_does_not_block_other_reads(agent, site):
    script = "show(); for (let n = 0; n < 200_000; n++) history.pushState(null, '', '?' + n)"
    urls = [site.add("/", Response(SHELL_HTML % script)), site.add("/next", make_article("Next"))]
    pages = agent.call("web_retrieve", urls=urls, render_js=True)["pages"]
    assert [page.get("via") for page in pages] == ["headless", "headless"]


def test_configured_user_agent_is_sent(host, agent, site):
    host.configure('user_agent = "Tide reader"\n' + POLICY)
    render_page(agent, site.add("/", make_article("Hello")))
    assert site.requests[0].headers["user-agent"] == "Tide reader"
