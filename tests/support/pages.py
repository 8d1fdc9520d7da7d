"""Pages for the browser tests, and an agent that requires the extension as its renderer."""

import time

from support.site import FILLER_HTML, Response

# `show(text)` adds a paragraph to the page.
_PRELUDE = "const show = (text) => app.append(Object.assign(document.createElement('p'), {textContent: text}));"
_WAIT_FOR_LOAD = "await new Promise((resolve) => onload = () => setTimeout(resolve, 30))"


def make_script_page(script="", markup="", filled=True, **headers):
    """A page that runs `script` in an async function. Unless `filled`, it starts with no text at all."""
    filler = FILLER_HTML * 4 if filled else ""
    body = f"<main id=app>{filler}{markup}</main><script>{_PRELUDE}(async () => {{{script}}})()</script>"
    return Response(
        f"<!doctype html><title>Tides</title>{body}", headers={k.replace("_", "-"): v for k, v in headers.items()}
    )


def delay_response(response, seconds):
    def route(_):
        time.sleep(seconds)
        return response

    return route


def send_body_slowly(request):
    """A route that sends its body in chunks, long after its headers."""
    request.send_response(200)
    request.send_header("Content-Type", "application/octet-stream")
    request.end_headers()
    for _ in range(3):
        request.wfile.write(b"x" * 2000)
        time.sleep(0.15)


LATE_WORK = {
    "a style sheet": """await new Promise((onload) => document.head.append(
        Object.assign(document.createElement('link'), {rel: 'stylesheet', href: '/late.css', onload})));""",
    "a copy of a response": "await (await fetch('/slow')).clone().text()",
    "a response around a body": "await new Response((await fetch('/slow')).body).text()",
    "a piped body": "await (await fetch('/slow')).body.pipeTo(new WritableStream())",
    "a loop over a body": "for await (const _ of (await fetch('/slow')).body.pipeThrough(new TextDecoderStream()));",
    "a string timer": "await new Promise((resolve) => setTimeout('finish()', 300, window.finish = resolve))",
    "a delayed task": "await (window.scheduler?.postTask(() => {}, {delay: 300}))",
    "an animation": "await app.animate({opacity: [1, 0]}, 300).finished",
}


def add_late_work_page(site, script):
    """The URL of a page that has loaded and has text, runs `script`, and only then shows "Spring tide"."""
    site.add("/slow", send_body_slowly)
    site.add("/late.css", delay_response(Response("p { margin: 0 }", "text/css"), 0.5))
    return site.add("/", make_script_page(f"{_WAIT_FOR_LOAD}; {script}; show('Spring ' + 'tide')"))


LATE_FRAMES = {
    "added": "frame.src = '/inner'; app.append(frame)",
    "src set later": "app.append(frame); setTimeout(() => frame.src = '/inner', 100)",
    "lazy": "app.style.paddingTop = '20000px'; frame.loading = 'lazy'; frame.src = '/inner'; app.append(frame)",
    "read by the page": """Object.assign(frame, {hidden: true, src: '/inner'}); app.append(frame);
        frame.onload = () => show(frame.contentDocument.body.textContent)""",
}


def add_late_frame_page(site, script, inner_response):
    """The URL of a page that runs `script` with a new `frame` once it has loaded. /inner serves `inner_response`."""
    site.add("/inner", inner_response)
    return site.add(
        "/", make_script_page(f"{_WAIT_FOR_LOAD}; const frame = document.createElement('iframe'); {script}")
    )


def make_cors_response(text):
    """Text that any origin may fetch."""
    return Response(text, "text/plain", headers={"Access-Control-Allow-Origin": "*"})


class ExtensionReader:
    def __init__(self, agent):
        self.agent = agent

    def start_read(self, url, **options):
        return self.agent.start_read(url, **{"render_js": True, "use_cache": False, "full_page": True, **options})

    def finish_read(self, call_id):
        return self.agent.finish_read(call_id)

    def read_page(self, url, **options):
        return self.finish_read(self.start_read(url, **options))

    def read_text(self, url, **options):
        page = self.read_page(url, **options)
        assert page.get("via") == "extension", page
        return page["content"]

    def read_error_code(self, url, **options):
        page = self.read_page(url, **options)
        assert "code" in page, page
        return page["code"]
