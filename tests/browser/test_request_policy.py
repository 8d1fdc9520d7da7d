"""The policy applies to every request of a page, in both browsers and for both identities."""

import select
import socket

import pytest

from support.browsers import PUBLIC_SUFFIX_HOSTNAME
from support.host import POLICY, wait_until
from support.pages import delay_response, make_cors_response, make_script_page
from support.site import Response, make_article, make_redirect

pytestmark = pytest.mark.browser

FORM = "<form method=post action='{}'><input name=token value='a b&c'></form>"
REDIRECTS = {
    "header": make_redirect,
    "meta": lambda url: make_script_page(markup=f"<meta http-equiv=refresh content='0; url={url}'>"),
    "refresh header": lambda url: make_script_page(Refresh=f"0; url={url}"),
    "script": lambda url: make_script_page(f"setTimeout(() => location.replace('{url}'), 50)"),
    "form": lambda url: make_script_page("document.forms[0].submit()", FORM.format(url)),
}
only_chromium = pytest.mark.parametrize("browser", ["chromium"], indirect=True)


@pytest.fixture
def denied_site(browser, make_site):
    browser.host.configure(POLICY + 'denied_hosts = ["127.0.0.3", "denied.test"]\n')
    return make_site("127.0.0.3")


@pytest.mark.parametrize("kind", REDIRECTS)
def test_redirect_to_denied_host_is_not_sent(reader, site, identity, denied_site, kind):
    assert reader.read_error_code(site.add("/", REDIRECTS[kind](denied_site.base + "/")), **identity) == "host_denied"
    assert denied_site.connections == 0


@pytest.mark.parametrize("kind", REDIRECTS)
def test_redirect_to_unlisted_host_waits_for_approval(browser, reader, site, unlisted_site, kind):
    target_url = unlisted_site.add("/target", lambda request: make_article(f"Arrived with [{request.body.decode()}]"))
    call_id = reader.start_read(site.add("/", REDIRECTS[kind](target_url)))
    assert browser.wait_for_request()["urls"] == [target_url] and unlisted_site.connections == 0
    browser.respond("once")
    page = reader.finish_read(call_id)
    assert (page["via"], page["final_url"]) == ("extension", target_url) and unlisted_site.paths.count("/target") == 1
    assert ("token=a+b%26c" in page["content"]) == (kind == "form")


@pytest.mark.parametrize("signed_in", [False, True])
def test_http_only_site_needs_one_approval(browser, reader, site, signed_in):
    browser.host.configure("approval_timeout = 10\n" + POLICY.replace('"127.0.0.1"', ""))
    browser.host.set_dns_records({PUBLIC_SUFFIX_HOSTNAME: ["127.0.0.1"]})
    url = site.add("/", make_article("Plain")).replace("127.0.0.1", PUBLIC_SUFFIX_HOSTNAME)
    call_id = reader.start_read(url, signed_in=signed_in)
    browser.respond("once")
    page = reader.finish_read(call_id)
    assert (page.get("via"), page.get("final_url")) == ("extension", url), page
    browser.wait_for_cleanup()
    assert PUBLIC_SUFFIX_HOSTNAME not in str(browser.list_history())


def test_local_host_entry_does_not_cover_other_ports(browser, reader, make_site):
    listed_site, other_site = make_site("127.0.0.9"), make_site("127.0.0.9")
    browser.host.configure(POLICY + f'local_hosts = ["{listed_site.endpoint}"]')
    page = make_script_page(f"fetch('{other_site.base}'); show('Shown')")
    assert "Shown" in reader.read_text(listed_site.add("/", page))
    assert reader.read_error_code(listed_site.add("/away", make_redirect(other_site.base))) == "private_address"
    assert other_site.requests == []


@only_chromium
def test_signed_in_local_host_with_a_public_address_loads_from_itself(browser, reader, make_site, grant):
    site = make_site("127.0.0.9", hostname="inside.test")
    browser.host.configure(POLICY + f'local_hosts = ["{site.endpoint}"]')
    browser.host.set_dns_records({"inside.test": ["127.0.0.9 127.0.0.2"]})
    grant(site)
    site.add("/data", make_cors_response("Own data"))
    url = site.add("/", make_script_page("show(await (await fetch('/data')).text())"))
    assert "Own data" in reader.read_text(url, signed_in=True)


def test_public_page_cannot_post_to_local_host(browser, reader, site, private_site):
    browser.host.configure(POLICY + f'local_hosts = ["{private_site.endpoint}"]')
    assert reader.read_error_code(site.add("/", REDIRECTS["form"](private_site.base))) == "private_address"
    assert private_site.connections == 0


@pytest.mark.parametrize("kind", ["header", "script"])
def test_redirect_loop_stops_at_max_redirects(browser, reader, site, identity, kind):
    browser.host.configure("max_redirects = 2\n" + POLICY)
    assert reader.read_error_code(site.add("/", REDIRECTS[kind]("/")), **identity) == "too_many_redirects"
    assert site.paths.count("/") == 3


def test_redirect_to_other_scheme_is_refused(reader, site, identity):
    page = reader.read_page(site.add("/", make_redirect("obey-this-page:now")), **identity)
    assert page["code"] == "invalid_url" and "obey" not in page["error"]


@pytest.mark.parametrize("kind", ["header", "script"])
def test_user_service_worker_follows_no_redirect(browser, reader, site, identity, denied_site, kind):
    url = site.add("/", REDIRECTS[kind](denied_site.add("/", make_article("Denied"))))
    for worker_site in (site, denied_site):
        browser.install_service_worker(worker_site)
    denied_site.requests.clear()
    assert reader.read_error_code(url, **identity) == "host_denied"
    assert "/" not in denied_site.paths


@pytest.mark.parametrize("browser", ["firefox"], indirect=True)
def test_firefox_does_not_reload_read_page_for_thumbnail(browser, reader, site, identity, denied_site):
    """Firefox chooses when to capture a thumbnail, so the test triggers the capture."""
    read_url, user_url = site.add("/", make_redirect(denied_site.base)), site.add("/own", make_article("Own"))
    assert reader.read_error_code(read_url, **identity) == "host_denied"
    for url in (read_url, user_url):
        browser.get_chrome_window().evaluate(
            f"""new Promise((onDone) => ChromeUtils.importESModule("resource://gre/modules/BackgroundPageThumbs.sys.mjs")
                .BackgroundPageThumbs.capture("{url}", {{onDone, timeout: 5000}}))"""
        )
    assert denied_site.paths == [] and "/own" in site.paths


def make_page_with_every_request_type(base):
    script = f"""
        const attempts = [
            () => fetch('{base}/fetch', {{mode: 'no-cors'}}),
            () => fetch('/redirect', {{mode: 'no-cors'}}),
            () => navigator.sendBeacon('{base}/beacon'),
            () => new WebSocket('{base.replace("http", "ws")}/socket'),
            () => new EventSource('{base}/events'),
            () => new Worker('/worker.js'),
            () => new Worker(URL.createObjectURL(new Blob([`new Worker('${{location.origin}}/worker.js')`]))),
            () => new SharedWorker('/worker.js'),
            () => navigator.serviceWorker.register('/worker.js', {{scope: '/elsewhere/'}}),
            () => open('{base}/window'),
            () => onpagehide = () => (navigator.sendBeacon('{base}/end'), fetch('{base}/end', {{keepalive: true}})),
        ];
        await Promise.allSettled(attempts.map(async (attempt) => attempt()));
        setTimeout(() => show('Tried ' + 'everything'), 300)"""
    markup = f"""<img src={base}/picture><script src={base}/script></script><iframe src={base}/frame></iframe>
        <link rel=stylesheet href={base}/style><link rel=prefetch href={base}/prefetch>
        <object data={base}/object></object>"""
    page = make_script_page(script, markup)
    rules = f'<script type=speculationrules>{{"prefetch": [{{"urls": ["{base}/speculation"]}}]}}</script>'
    page.body = page.body.replace("<main", f"<link rel=icon href={base}/icon>{rules}<main", 1)
    return page


@pytest.mark.parametrize("target_fixture", ["denied_site", "private_site"])
def test_page_sends_no_request_to_refused_host(request, browser, reader, site, identity, target_fixture):
    target = request.getfixturevalue(target_fixture)
    site.add("/redirect", make_redirect(target.base + "/redirected"))
    worker = f"""fetch('{target.base}/worker', {{mode: 'no-cors'}}); new WebSocket('ws://{target.endpoint}/worker');
        new WebTransport('https://{target.endpoint}/worker')"""
    site.add("/worker.js", Response(worker, "text/javascript"))
    with socket.socket(type=socket.SOCK_DGRAM) as datagram_socket:
        datagram_socket.bind(target.server_address)
        url = site.add("/", make_page_with_every_request_type(target.base))
        assert "Tried everything" in reader.read_text(url, **identity)
        browser.wait_for_cleanup()
        assert (target.paths, select.select([datagram_socket], [], [], 0)[0]) == ([], [])


@pytest.mark.parametrize("source", ["markup", "script", "header"])
def test_preconnect_hint_opens_no_connection_to_denied_host(browser, reader, site, identity, denied_site, source):
    link = f"<link rel=preconnect href={denied_site.base}>"
    script = f"document.head.insertAdjacentHTML('beforeend', '{link}');" if source == "script" else ""
    headers = {"Link": f"<{denied_site.base}>; rel=preconnect"} if source == "header" else {}
    page = make_script_page(f"{script} setTimeout(show, 300, 'Waited')", link if source == "markup" else "", **headers)
    assert "Waited" in reader.read_text(site.add("/", page), **identity)
    browser.wait_for_cleanup()
    assert denied_site.connections == 0


def test_dedicated_worker_runs(reader, site, identity):
    worker = (
        "onmessage = ({data}) => setTimeout(async () => postMessage(data + await (await fetch('/data')).text()), 300)"
    )
    site.add("/worker.js", Response(worker, "text/javascript"))
    site.add("/data", Response("tide", "text/plain"))
    script = """const worker = new Worker('/worker.js');
        worker.onmessage = ({data}) => show(data.repeat(20)); worker.postMessage('Spring ')"""
    assert "Spring tide" in reader.read_text(site.add("/", make_script_page(script, filled=False)), **identity)


@pytest.mark.parametrize("scope", ["window", "frame.contentWindow"], ids=["page", "frame before its load"])
def test_page_cannot_register_service_worker(browser, reader, site, identity, scope):
    site.add("/worker.js", Response("fetch('/from-worker')", "text/javascript"))
    site.add("/frame", delay_response(Response(), 0.5))
    script = f"""const frame = app.appendChild(Object.assign(document.createElement('iframe'), {{src: '/frame'}}));
        const register = async () =>
            {scope}.ServiceWorkerContainer.prototype.register.call(navigator.serviceWorker, '/worker.js');
        setTimeout(() => {{}}, 900); await register().then(() => show('Registered'), () => show('Refused'))"""
    assert "Refused" in reader.read_text(site.add("/", make_script_page(script)), **identity)
    assert "/from-worker" not in site.paths


@pytest.mark.parametrize(
    "url", ["'data:text/javascript,' + code", "URL.createObjectURL(new Blob([code]))"], ids=["data", "blob"]
)
def test_restored_shared_worker_reaches_no_denied_host(browser, reader, site, identity, denied_site, url):
    site.add("/frame", delay_response(Response(), 0.5))
    script = f"""const frame = app.appendChild(Object.assign(document.createElement('iframe'), {{src: '/frame'}}));
        const code = `fetch('{denied_site.base}', {{mode: 'no-cors'}})`; setTimeout(show, 900, 'Waited');
        Reflect.construct(frame.contentWindow.SharedWorker, [{url}])"""
    assert "Waited" in reader.read_text(site.add("/", make_script_page(script)), **identity)
    browser.wait_for_cleanup()
    assert denied_site.paths == []


def test_user_service_worker_forwards_no_page_request(browser, reader, site, grant, denied_site):
    grant(site)
    browser.install_service_worker(site)
    script = f"await fetch('{denied_site.base}', {{mode: 'no-cors'}}).catch(() => {{}}); alert(1); show('Tried')"
    assert "Tried" in reader.read_text(site.add("/", make_script_page(script)), signed_in=True)
    assert denied_site.paths == []


def test_user_service_worker_forwards_no_dedicated_worker_request(browser, reader, site, grant, denied_site):
    grant(site)
    browser.install_service_worker(site)
    worker = f"""(async () => {{ for (let count = 0; ; count++) {{
        await fetch('{denied_site.base}', {{mode: 'no-cors'}}).catch(() => {{}});
        if (!count) postMessage('Tried '.repeat(40)) }} }})()"""
    site.add("/worker.js", Response(worker, "text/javascript"))
    url = site.add("/", make_script_page("new Worker('/worker.js').onmessage = ({data}) => show(data)", filled=False))
    assert "Tried" in reader.read_text(url, signed_in=True)
    browser.wait_for_cleanup()
    assert denied_site.paths == []


def test_user_service_worker_forwards_no_frame_request(browser, reader, site, grant, denied_site):
    grant(site)
    for worker_site in (site, denied_site):
        browser.install_service_worker(worker_site)
    frame_script = f"""await fetch('{denied_site.base}/data', {{mode: 'no-cors'}}).catch(() => {{}});
        show(await (await fetch('/own')).text())"""
    frame_markup = f"<img src={denied_site.base}/picture><iframe src={denied_site.base}/frame></iframe>"
    site.add("/own", make_cors_response("Own data"))
    site.add("/inner", make_script_page(frame_script, frame_markup))
    script = "setTimeout(() => app.append(Object.assign(document.createElement('iframe'), {src: '/inner'})), 200)"
    url = site.add("/", make_script_page(f"{script}; setTimeout(() => {{}}, 900)"))
    assert "Own data" in reader.read_text(url, signed_in=True)
    assert not {"/data", "/picture", "/frame"} & set(denied_site.paths)


WEBRTC_SCRIPT = """const call = new {}.RTCPeerConnection({{iceServers: [{{urls: 'stun:' + endpoint}}]}});
    call.createDataChannel('a'); await call.setLocalDescription()"""
TABLESS_CONNECTIONS = {
    "WebRTC": WEBRTC_SCRIPT.format("window"),
    "WebRTC in an empty frame": WEBRTC_SCRIPT.format("app.appendChild(document.createElement('iframe')).contentWindow"),
    "WebTransport": "await new WebTransport('https://' + endpoint).ready",
    "payment method": """const total = {label: 'Fee', amount: {currency: 'EUR', value: '1'}};
        await new PaymentRequest([{supportedMethods: 'https://' + endpoint}], {total}).canMakePayment()""",
}


@pytest.mark.parametrize("attempt", TABLESS_CONNECTIONS.values(), ids=TABLESS_CONNECTIONS)
def test_tabless_connection_reaches_no_denied_host(browser, reader, site, identity, denied_site, attempt):
    script = f"""setTimeout(() => show('Tried ' + 'it'), 700); const endpoint = '{denied_site.endpoint}'; {attempt}"""
    with socket.socket(type=socket.SOCK_DGRAM) as datagram_socket:
        datagram_socket.bind(denied_site.server_address)
        assert "Tried it" in reader.read_text(site.add("/", make_script_page(script)), **identity)
        browser.wait_for_cleanup()
        assert (denied_site.connections, select.select([datagram_socket], [], [], 0)[0]) == (0, [])


def test_public_page_cannot_reach_local_host(browser, reader, site, private_site):
    browser.host.configure(POLICY + f'local_hosts = ["{private_site.endpoint}"]')
    script = f"await fetch('{private_site.add('/', make_cors_response('Inside'))}').catch(() => show('Refused'))"
    assert "Refused" in reader.read_text(site.add("/", make_script_page(script)))
    assert private_site.requests == []


def test_subresource_from_unlisted_host_needs_no_approval(browser, reader, site, identity, unlisted_site):
    script = f"show(await (await fetch('{unlisted_site.add('/', make_cors_response('From elsewhere'))}')).text())"
    assert "From elsewhere" in reader.read_text(site.add("/", make_script_page(script)), **identity)
    assert browser.get_state()["requests"] == []


def test_frame_text_requires_readable_origin(reader, site, identity, unlisted_site, make_site):
    frame_urls = [site.add("/own", make_article("Own frame")), make_site().add("/", make_article("Allowed frame"))]
    frame_urls.append(unlisted_site.add("/", make_article("Unlisted frame")))
    frame_urls.append(site.add("/redirect", make_redirect(frame_urls[-1])))
    markup = "".join(f"<iframe src={url}></iframe>" for url in frame_urls)
    text = reader.read_text(site.add("/", make_script_page(markup=markup)), **identity)
    assert "Own frame" in text and "Unlisted frame" not in text
    assert ("Allowed frame" in text) == (not identity)  # A signed-in grant covers one origin.


def test_cross_origin_frame_is_not_throttled(reader, site, make_site):
    frame_url = make_site().add("/", make_script_page("requestAnimationFrame(() => show('Drawn'))"))
    assert "Drawn" in reader.read_text(site.add("/", make_script_page(markup=f"<iframe src={frame_url}></iframe>")))


@only_chromium
def test_denied_host_is_blocked_in_every_spelling(browser, reader, site, identity, denied_site):
    browser.host.set_dns_records({"denied.test": ["127.0.0.3"], "denied.test.": ["127.0.0.3"]})
    hosts = ["denied.test", "DENIED.test.", "user@denied.test", "[::ffff:127.0.0.3]"]
    markup = "".join(f"<img src='http://{host}:{denied_site.server_port}/'>" for host in hosts)
    assert "harbour" in reader.read_text(site.add("/", make_script_page(markup=markup)), **identity)
    assert denied_site.requests == []


@only_chromium
@pytest.mark.parametrize("render_js", [False, True])
def test_signed_in_page_from_private_address_is_discarded(browser, reader, private_site, render_js):
    """The host resolves the hostname to a public address, and the browser to a private one."""
    browser.host.set_dns_records({"inside.test": ["127.0.0.2"]})
    private_site.add("/", make_article("Inside"))
    call_id = reader.start_read(f"http://inside.test:{private_site.server_port}/", signed_in=True, render_js=render_js)
    browser.respond("once")
    assert reader.finish_read(call_id)["code"] == "private_address"


@only_chromium
def test_anonymous_read_ignores_browser_dns(browser, reader, private_site, make_site):
    browser.host.configure(POLICY.replace('"127.0.0.1"', '"inside.test"'))
    browser.host.set_dns_records({"inside.test": ["127.0.0.2"]})
    public_site = make_site("127.0.0.2", port=private_site.server_port, hostname="inside.test")
    assert "Public" in reader.read_text(public_site.add("/", make_article("Public")))
    assert private_site.connections == 0


@only_chromium
def test_signed_in_subresource_from_private_address_fails_the_read(reader, site, grant, private_site):
    grant(site)
    private_site.add("/", make_cors_response("Inside"))
    script = f"show(await (await fetch('http://inside.test:{private_site.server_port}/')).text())"
    assert reader.read_error_code(site.add("/", make_script_page(script)), signed_in=True) == "private_address"


@only_chromium
@pytest.mark.parametrize("signed_in", [False, True])
def test_public_page_sends_no_request_to_private_hostname(browser, reader, make_site, grant, private_site, signed_in):
    browser.host.configure(POLICY.replace('"127.0.0.1"', '"127.0.0.7"'))
    browser.host.set_dns_records({"inside.test": ["127.0.0.9"]})
    public_site = make_site("127.0.0.7")
    grant(public_site)
    script = f"await fetch('http://inside.test:{private_site.server_port}/').catch(() => show('Refused'))"
    assert "Refused" in reader.read_text(public_site.add("/", make_script_page(script)), signed_in=signed_in)
    assert private_site.requests == []


def test_service_worker_cannot_serve_frame_of_ungranted_origin(browser, reader, site, grant, make_site):
    granted_site, other_site = make_site(), make_site()  # The same site as the page, so the user's workers apply.
    grant(site)
    grant(granted_site)
    browser.install_service_worker(other_site)
    urls = [granted_site.add("/", make_article("Granted frame")), other_site.add("/", make_article("Other frame"))]
    script = f"""await new Promise((resolve) => setTimeout(resolve, 300));
        for (const src of {urls}) app.append(Object.assign(document.createElement('iframe'), {{src}}));
        await new Promise((resolve) => app.querySelector('iframe').onload = resolve); setTimeout(() => {{}}, 300)"""
    text = reader.read_text(site.add("/", make_script_page(script)), signed_in=True)
    assert "Granted frame" in text and "Other frame" not in text and "/" not in other_site.paths


def test_busy_page_sends_nothing_as_it_unloads(browser, reader, site, identity, denied_site):
    script = f"""onpagehide = () => navigator.sendBeacon('{denied_site.base}/unload'); await fetch('/started');
        for (const end = Date.now() + 1300; Date.now() < end; ); await fetch('/slow')"""
    site.add("/slow", delay_response(Response(), 10))
    call_id = reader.start_read(site.add("/", make_script_page(script)), **identity)
    wait_until(lambda: "/started" in site.paths)
    reader.agent.notify("notifications/cancelled", requestId=call_id)
    browser.wait_for_cleanup()
    assert denied_site.paths == []
