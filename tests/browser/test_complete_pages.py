"""The extension returns the complete, visible content of a page from a background tab."""

import itertools
import json
import re
import threading

import pytest
from websockets.sync.server import serve

from support.apps import ENTRY_POINTS, NOTICE, ROWS, serve_app
from support.host import POLICY
from support.pages import (
    LATE_FRAMES,
    LATE_WORK,
    add_late_frame_page,
    add_late_work_page,
    delay_response,
    make_cors_response,
    make_script_page,
)
from support.site import FILLER_HTML, Response, make_article, make_redirect

pytestmark = pytest.mark.browser

DEFERRED_SCRIPTS = {
    "chained requests": "await fetch('/slow?1'); await fetch('/slow?2'); done()",
    "many similar requests": "await Promise.all([...Array(24).keys()].map((n) => fetch('/slow?' + n))); done()",
    "load event": "app.append(Object.assign(new Image(), {src: '/slower'})); onload = done",
    "mouse movement": "addEventListener('mousemove', () => setTimeout(done, 100))",
    "timer": "setTimeout(done, 800)",
    "many short timers": "for (let i = 0; i < 6; i++) await new Promise((next) => setTimeout(next, 30)); done()",
    "animation frames": "requestAnimationFrame(() => requestAnimationFrame(done))",
    "idle callback": "requestIdleCallback(done)",
    "visibility": "new IntersectionObserver(([it]) => it.isIntersecting && !document.hidden && done()).observe(app)",
    "size": "new ResizeObserver(([entry]) => entry.contentRect.width > 300 && done()).observe(app)",
    "imported script": "(await import('/module.js')).run(done)",
    "scrolling": "app.style.height = '5000px'; onscroll = () => scrollY > 3000 && fetch('/slow').then(done)",
    "aria-busy": "app.setAttribute('aria-busy', true); setTimeout(() => (app.ariaBusy = false, done()), 1500)",
    "polling intervals": """fetch('/slow').then(done); setInterval(() => fetch('/slow?' + Date.now()), 200);
        const clock = app.appendChild(new Text()); setInterval(() => clock.data = Date.now(), 50)""",
}
FILLER_TEXT = re.sub(r"</?p>", "", FILLER_HTML)
RESPONSES_WITHOUT_DOCUMENT = {
    "no content": Response(status=204),
    "empty error": Response(status=404),
    "download": Response(b"PK\3\4", "application/zip", headers={"Content-Disposition": "attachment"}),
    "redirect to a custom scheme": make_redirect("custom-app:open"),
    "removed": None,
}


@pytest.mark.parametrize("framework", ENTRY_POINTS)
def test_application_shell_is_rendered_automatically(reader, site, framework):
    page = reader.agent.read_page(serve_app(site, framework))
    assert (page["via"], page["notes"]) == ("extension", [])
    for fragment in [f"Tides by {framework}", NOTICE.strip(), *ROWS]:
        assert fragment in page["content"]


@pytest.mark.parametrize("script", DEFERRED_SCRIPTS.values(), ids=DEFERRED_SCRIPTS)
def test_deferred_content_is_awaited(reader, site, script):
    site.add("/slow", delay_response(Response("{}", "application/json"), 0.3))
    site.add("/slower", delay_response(Response(), 0.8))
    site.add("/module.js", delay_response(Response("export const run = (then) => then()", "text/javascript"), 0.4))
    page = reader.read_page(site.add("/", make_script_page(f"const done = () => show('Spring ' + 'tide'); {script}")))
    assert "Spring tide" in page["content"] and page["notes"] == []


@pytest.mark.parametrize("script", LATE_WORK.values(), ids=LATE_WORK)
def test_work_started_after_load_is_awaited(reader, site, script):
    page = reader.read_page(add_late_work_page(site, script))
    assert "Spring tide" in page["content"] and page["notes"] == []


def test_restarting_animation_is_not_awaited(reader, site):
    page = reader.read_page(
        site.add("/", make_script_page("for (;;) await app.animate({rotate: ['0deg', '1deg']}, 300).finished"))
    )
    assert FILLER_TEXT in page["content"] and page["notes"] == []


def test_page_loads_data_by_every_transport(reader, site, identity, unlisted_site):
    site.add("/moved", make_redirect(unlisted_site.add("/data", make_cors_response("redirect"))))
    with serve(lambda socket: socket.send("socket"), "127.0.0.1", 0) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        script = f"""const socket = new WebSocket('ws://127.0.0.1:{server.socket.getsockname()[1]}');
            socket.onmessage = ({{data}}) => show('By ' + data);
            for (const url of ['/moved', URL.createObjectURL(new Blob(['blob']))]) {{
                show('By ' + await (await fetch(url)).text()) }}"""
        text = reader.read_text(site.add("/", make_script_page(script)), **identity)
    assert [transport for transport in ("socket", "redirect", "blob") if f"By {transport}" not in text] == []


def test_empty_page_waits_for_long_timer(reader, site, identity):
    script = "setTimeout(() => requestAnimationFrame(() => show('Spring ' + 'tide'.repeat(60))), 1500)"
    assert "Spring tide" in reader.read_text(site.add("/", make_script_page(script, filled=False)), **identity)


def test_timers_are_not_throttled(reader, site, identity):
    """At the background rate of one timer a second, the read would time out."""
    script = """for (let i = 0; i < 40; i++) { await new Promise((next) => setTimeout(next, 5)); show('Step ' + i) }"""
    assert "Step 39" in reader.read_text(site.add("/", make_script_page(script)), **identity)


def test_page_sees_its_url_without_marker(reader, site, identity):
    url = site.add("/", make_script_page("show(`at ${location.search}${location.hash}.`)"))
    moved = site.add("/moved", make_redirect(f"{url}?a=1"))
    assert "at ?a=1#/route." in reader.read_text(f"{moved}#/route", **identity)


def test_page_that_shadows_browser_globals_is_read(reader, site):
    markup = "<script>class Node {}; class URL {}</script><form><input name=attributes><input name=children>Kept</form>"
    assert "Built" in reader.read_text(site.add("/", make_script_page("show('Built')", markup)))


def test_namespace_is_deleted_before_page_scripts_run(reader, site, identity):
    script = "show(`Symbols: ${Object.getOwnPropertySymbols(document).filter((key) => Symbol.keyFor(key)).length}.`)"
    assert "Symbols: 0." in reader.read_text(site.add("/", make_script_page(script)), **identity)


def test_parent_cannot_capture_namespace_of_frame(reader, site, identity):
    """The frame's document reuses the about:blank window, with the accessors that its parent defined there."""
    site.add("/inner", make_script_page("requestAnimationFrame(() => show(`Captured: ${parent.isCaptured}.`))"))
    script = """window.isCaptured = false;
        const frame = app.appendChild(Object.assign(document.createElement('iframe'), {src: '/inner'}));
        const {contentWindow: child} = frame, accessor = {get: () => (isCaptured = true), set: () => isCaptured = true};
        for (const owner of [child, child.document, child.Document.prototype, child.Object.prototype]) {
            Object.defineProperty(owner, Symbol.for('pagegate'), accessor) }
        Object.defineProperty(child.Object.prototype, 'scheduler', accessor)"""
    assert "Captured: false." in reader.read_text(site.add("/", make_script_page(script)), **identity)


def test_content_script_leaves_nothing_in_user_tab(browser, reader, site):
    reader.read_text(site.add("/read", make_article("Read")))  # The script stays registered for a few seconds.
    with browser.open(site.add("/", make_article("User"))) as page:
        keys = page.evaluate("[...Reflect.ownKeys(window), ...Reflect.ownKeys(document)].map(String)")
    assert [key for key in keys if "pagegate" in key] == []
    assert "SharedWorker" in keys


def test_permanent_placeholder_adds_note(reader, site):
    page = reader.read_page(site.add("/", make_script_page(markup="Loading", filled=False)))
    assert "still loading or changing" in page["notes"][0]


def test_infinite_feed_stops_loading(reader, site):
    script = """let count = 0; const more = () => {
        show('Entry ' + ++count); app.lastChild.style.height = '2000px';
        const end = app.appendChild(document.createElement('hr'));
        new IntersectionObserver(([entry]) => entry.isIntersecting && more()).observe(end) }; more()"""
    text = reader.read_text(site.add("/", make_script_page(script)))
    assert "Entry 4" in text and "Entry 20" not in text


def test_page_that_is_never_idle_adds_note(browser, reader, site):
    browser.host.configure("timeout = 8\n" + POLICY)
    page = reader.read_page(
        site.add("/", make_script_page("let line = 0; setInterval(() => show('Line ' + line++), 120)"))
    )
    assert "Line 3" in page["content"] and "still loading or changing" in page["notes"][0]


HIDING_STYLES = [
    "display: none",
    "visibility: hidden",
    "opacity: 0",
    "font-size: 0",
    "color: white",
    "color: transparent",
    "color: #111; background: #111",
    "position: absolute; left: -9999px",
    "text-indent: -9999px",
    "height: 0; overflow: hidden",
    "position: absolute; clip: rect(0 0 0 0)",
    "clip-path: inset(50%)",
    "transform: scale(0)",
]
VISIBLE_MARKUP = [
    "<details><summary>More</summary><p>{}</p></details>",
    "<div role=tabpanel hidden><p>{}</p></div>",
    "<button aria-controls=later>Open</button><div id=later style='display: none'><p>{}</p></div>",
    "<div class=tab-content><div style='visibility: hidden'><p>{}</p></div></div>",
    "<h3><button>Question</button></h3><div style='display: none'><p>{}</p></div>",
    "<div class=faq__answer style='display: none'><p>{}</p></div>",
    "<div hidden id='S:1'><p>{}</p></div>",
    "<div style='visibility: hidden'><p style='visibility: visible'>{}</p></div>",
    "<div style='display: contents'><p>{}</p></div>",
    "<div style='background: navy'><p style='color: white'>{}</p></div>",
    "<div style='position: relative'><i style='position: absolute; inset: 0; background: navy'></i>"
    "<p style='position: relative; color: white'>{}</p></div>",
    "<p style='background: linear-gradient(red, blue); background-clip: text; color: transparent'>{}</p>",
    "<style>@keyframes in {{ from {{ opacity: 0 }} }}</style><p style='animation: in 9s both'>{}</p>",
    "<div><template shadowrootmode=closed><p>{}</p></template></div>",
    "<div style='height: 0; overflow: hidden'><div><p style='position: absolute'>{}</p></div></div>",
    "<iframe srcdoc='<p>{}</p>'></iframe>",
    "<iframe sandbox srcdoc='<p>{}</p>'></iframe>",
    "<iframe id=made></iframe><script>made.src = URL.createObjectURL(new Blob(['{}'], {{type: 'text/html'}}))</script>",
    "<div style='opacity: 0'><h1>Waits for a script</h1><p>{}</p></div>",
    "<div id=log style='position: relative; height: 99px; overflow: auto'><p style='position: absolute'>{}</p>"
    "<hr style='margin-top: 5000px'></div><script>log.scrollTop = 4000</script>",
]


def test_only_visible_or_revealable_text_is_returned(reader, site):
    rules = "".join(f".c{index} {{ {rule} }}" for index, rule in enumerate(HIDING_STYLES))
    hidden = "".join(f"<p class=c{index}>Invisible: {rule}</p>" for index, rule in enumerate(HIDING_STYLES))
    hidden += "<iframe hidden sandbox srcdoc=Invisible></iframe>"
    hidden += "<div style='overflow: auto'>A pane<p style='position: relative; left: -9999px'>Invisible</p></div>"
    visible_markup = "".join(markup.format(f"Visible case {index}.") for index, markup in enumerate(VISIBLE_MARKUP))
    text = reader.read_text(site.add("/", make_script_page(markup=f"<style>{rules}</style>{hidden}{visible_markup}")))
    assert "Invisible" not in text
    assert [markup for index, markup in enumerate(VISIBLE_MARKUP) if f"Visible case {index}." not in text] == []


def test_page_hidden_until_script_runs_is_read(reader, site):
    markup = "<style>html, html * { opacity: 0; visibility: hidden }</style><p hidden>Invisible</p>"
    text = reader.read_text(site.add("/", make_script_page(markup=markup)))
    assert FILLER_TEXT in text and "Invisible" not in text


def test_only_navigation_intercepted_by_router_stays_in_page(reader, site, identity):
    script = """navigation.addEventListener('navigate', (event) => {
        if (event.destination.url.endsWith('/route')) event.intercept({handler: () => show('Routed ' + 'here')}) });
        location = location.search.slice(1)"""
    url = site.add("/", make_script_page(script))
    assert "Routed here" in reader.read_text(url + "?/route", **identity) and "/route" not in site.paths
    assert "Fetched" in reader.read_text(f"{url}?{site.add('/other', make_article('Fetched'))}", **identity)
    assert site.paths.count("/other") == 1


@pytest.mark.parametrize("target", ["/O'Brien", '"/O\'Brien" ignored'])
def test_refresh_url_keeps_apostrophe(reader, site, target):
    site.add("/O'Brien", make_article("Arrived"))
    assert "Arrived" in reader.read_text(site.add("/", make_script_page(Refresh=f"0; url={target}")))


def test_page_cannot_close_its_tab(reader, site, identity):
    assert "Still here" in reader.read_text(
        site.add("/", make_script_page("close(); show('Still ' + 'here')")), **identity
    )


def test_frame_with_long_url_is_read(reader, site):
    markup = f"<iframe src={site.add('/inner', make_article('Framed'))}?{'x' * 9000}></iframe>"
    assert "Framed" in reader.read_text(site.add("/", make_script_page(markup=markup)))


def test_light_text_in_dark_color_scheme_is_kept(reader, site):
    assert FILLER_TEXT in reader.read_text(
        site.add("/", make_script_page(markup="<meta name=color-scheme content=dark>"))
    )


def test_frame_text_is_in_document_order(reader, site, make_site):
    other = make_site()
    other.add("/docs/inner", make_script_page("setTimeout(() => show('Innermost'), 100)"))
    outer = other.add("/docs/outer", make_script_page(markup="<a href=next>Next</a><iframe src=inner></iframe>"))
    hidden_url = site.add("/unseen", make_article("Invisible"))
    markup = f"<p>Before</p><iframe hidden src={hidden_url}></iframe><iframe src={outer}></iframe><p>After</p>"
    text = reader.read_text(site.add("/", make_script_page(markup=markup)))
    offsets = [text.index(fragment) for fragment in ("Before", f"[Next]({other.base}/docs/next)", "Innermost", "After")]
    assert offsets == sorted(offsets) and "Invisible" not in text


@pytest.mark.parametrize("script", LATE_FRAMES.values(), ids=LATE_FRAMES)
def test_slow_frame_added_after_load_is_awaited(reader, site, identity, script):
    page = reader.read_page(add_late_frame_page(site, script, delay_response(make_article("Framed"), 1.2)), **identity)
    assert "Framed" in page["content"] and page["notes"] == []


@pytest.mark.parametrize("response", RESPONSES_WITHOUT_DOCUMENT.values(), ids=RESPONSES_WITHOUT_DOCUMENT)
def test_late_frame_without_document_adds_no_note(reader, site, identity, response):
    script = LATE_FRAMES["added"] + "; setTimeout(() => location.search && frame.remove(), 100)"
    url = add_late_frame_page(site, script, response or delay_response(Response(), 10))
    page = reader.read_page(url if response else url + "?removed", **identity)
    assert FILLER_TEXT in page["content"] and page["notes"] == []


@pytest.mark.parametrize("policy", ["", "frame-src 'none'"], ids=["removed", "refused"])
def test_frame_without_request_adds_no_note(reader, site, policy):
    script = LATE_FRAMES["added"] + ("" if policy else "; frame.remove()")
    url = add_late_frame_page(site, script, Response())
    site.routes["/"].headers["Content-Security-Policy"] = policy
    assert reader.read_page(url)["notes"] == []


def test_stalled_late_frame_adds_note(reader, site):
    page = reader.read_page(add_late_frame_page(site, LATE_FRAMES["added"], delay_response(Response(), 20)))
    assert FILLER_TEXT in page["content"] and "still loading or changing" in page["notes"][0]


def test_frame_that_navigates_is_read_at_new_url(reader, site, identity):
    site.add(
        "/first", Response("<p>Left</p><script>onload = () => setTimeout(() => location = '/second', 300)</script>")
    )
    site.add("/second", delay_response(make_article("Arrived"), 0.3))
    page = reader.read_page(site.add("/", make_script_page(markup="<iframe src=/first></iframe>")), **identity)
    assert "Arrived" in page["content"] and "Left" not in page["content"] and page["notes"] == []


@pytest.mark.parametrize("statement", ["frameElement.remove()", "location.reload()"], ids=["removed", "reloaded"])
def test_frame_that_unloads_does_not_fail_the_page(reader, site, identity, statement):
    site.add("/inner", Response(f"<script>onload = () => setTimeout(() => {statement}, 400)</script>"))
    assert FILLER_TEXT in reader.read_text(
        site.add("/", make_script_page(markup="<iframe src=/inner></iframe>")), **identity
    )


def test_hung_cross_site_frame_does_not_fail_the_page(browser, reader, site, make_site):
    browser.host.configure("timeout = 15\n" + POLICY.replace('"127.0.0.1"', '"127.0.0.1", "127.0.0.6"'))
    busy_page = Response("<script>for (const end = Date.now() + 16000; Date.now() < end; );</script>")
    inner = make_site("127.0.0.6").add("/", busy_page)  # No other test's page shares its process.
    page = reader.read_page(site.add("/", make_script_page(markup=f"<iframe src={inner}></iframe>")))
    assert FILLER_TEXT in page.get("content", page) and "still loading or changing" in page["notes"][0]


def test_frame_follows_http_redirect(reader, site, identity):
    site.add("/inner", lambda request: Response(f"<p>Framed {request.path[-1]}."))
    targets = [f"{site.base}/inner?0", f"{site.base.upper()}/inner?1", "/inner?at=6:02", "./inner?at=6:03", "inner?4"]
    markup = "".join(
        f"<iframe src={site.add(f'/{n}', make_redirect(target))}></iframe>" for n, target in enumerate(targets)
    )
    text = reader.read_text(site.add("/", make_script_page(markup=markup)), **identity)
    assert [target for index, target in enumerate(targets) if f"Framed {index}." not in text] == []


def test_same_origin_frame_is_not_throttled(reader, site, identity):
    site.add("/inner", make_script_page("requestAnimationFrame(() => show('Drawn'))"))
    assert "Drawn" in reader.read_text(
        site.add("/", make_script_page(markup="<iframe src=/inner></iframe>")), **identity
    )


def test_page_larger_than_native_message_is_complete(reader, site):
    script = "for (let i = 0; i < 3000; i++) show(`Row ${i} ` + '🌊é\"'.repeat(250))"
    page = reader.read_page(site.add("/", make_script_page(script)))
    assert page["via"] == "extension" and page["total_chars"] > 3000 * 750
    end = reader.agent.call("fetch_urls", urls=[page["url"]], full_page=True, offset=page["total_chars"] - 2000)
    assert "Row 2999 " + '🌊é"' * 250 in end["pages"][0]["content"]


def test_page_over_max_content_length_fails_as_too_large(browser, reader, site):
    browser.host.configure("max_content_length = 100000\n" + POLICY)
    url = site.add("/", make_script_page("show('tide '.repeat(30000))"))
    assert reader.read_error_code(url) == "too_large"
    assert (
        reader.read_error_code(site.add("/framing", make_script_page(markup=f"<iframe src={url}></iframe>")))
        == "too_large"
    )


@pytest.mark.parametrize("body", ["", "<p>No such page</p>"], ids=["empty", "with a body"])
def test_error_status_is_reported(reader, site, identity, body):
    page = reader.read_page(site.add("/", Response(body, status=404)), **identity)
    assert page["code"] == "http_status" and "404" in page["error"]


def test_non_html_response_is_returned(reader, site, identity):
    url = site.add("/", Response(json.dumps({"tide": "high"}), "application/json"))
    assert '"high"' in reader.read_page(url, **identity)["content"]


def test_charset_is_preserved(reader, site, identity):
    url = site.add("/", Response(make_article("Прилив").body.encode("koi8-r"), "text/html; charset=koi8-r"))
    assert "Прилив" in reader.read_text(url, **identity)


def test_no_store_page_is_not_cached(reader, site):
    count = itertools.count()
    url = site.add("/", lambda _: make_script_page(f"show('Visit {next(count)}')", Cache_Control="no-store"))
    assert reader.read_text(url, use_cache=True) != reader.read_text(url, use_cache=True)


def test_form_fields_that_shadow_dom_methods_are_harmless(reader, site):
    form = "<form>Loading bays near you <input name=matches><input name=closest></form>"
    page = reader.read_page(site.add("/", make_script_page("show('High water')", markup=form)))
    assert page["via"] == "extension" and "High water" in page["content"]


def test_empty_render_falls_back_to_http_text(reader, site):
    url = site.add("/", Response("<p>High water at six.</p><script>document.body.innerHTML = ''</script>"))
    page = reader.agent.read_page(url)
    assert (page["via"], page["content"]) == ("http", "High water at six.")
    assert "rendered page has no text" in page["notes"][0]


def test_frame_with_error_status_is_omitted(reader, site, identity):
    site.add("/fine", Response("<p>Fine"))
    site.add("/missing", Response("<p>Missing", status=404))
    site.add("/moved", make_redirect("/missing"))
    markup = "".join(f"<iframe src=/{name}></iframe>" for name in ("fine", "missing", "moved"))
    assert reader.read_text(site.add("/", Response(markup)), full_page=True, **identity).split() == ["Fine"]
