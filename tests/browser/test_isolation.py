"""An anonymous page gets nothing of the user's, and changes nothing in the user's profile."""

import base64
import ssl
import threading

import pytest

from support.host import POLICY, wait_until
from support.pages import make_script_page
from support.site import Response, make_article, make_redirect, without_favicon
from support.tls import create_server_context, write_authority_file

pytestmark = pytest.mark.browser

LIST_DATABASES = "(await indexedDB.databases()).map((database) => database.name)"
LIST_USER_COOKIES = """(await chrome.cookies.getAll({storeId: navigator.userAgentData ? '0' : 'firefox-default'}))
    .map((cookie) => JSON.stringify(cookie)).sort()"""
SESSION_COOKIE = "session=SECRET; HttpOnly; SameSite=Strict; Max-Age=3600"


@pytest.fixture
def site(make_scheme_site):
    return make_scheme_site()


def test_page_gets_no_user_cookies(browser, reader, site):
    login = without_favicon(make_script_page("document.cookie = 'b=SECRET'", Set_Cookie="a=SECRET"))
    with browser.open(site.add("/login", login)) as page:
        assert page.evaluate("document.cookie").count("SECRET") == 2
    site.requests.clear()
    url = site.add("/", make_script_page("await fetch('/data'); show(`cookies [${document.cookie}]`)"))
    text = reader.read_text(url)
    assert "cookies" in text and "SECRET" not in text
    assert "/data" in site.paths and "SECRET" not in str(site.requests)


def test_page_gets_no_user_storage(browser, reader, site):
    script = f"show(`found ${{localStorage.key(0)}} ${{{LIST_DATABASES}}} ${{await caches.keys()}}.`)"
    url = site.add("/", make_script_page(script))
    with browser.open(url) as page:
        page.evaluate("[localStorage.SECRET = 1, await caches.open('SECRET')]")
        page.evaluate("new Promise((resolve) => indexedDB.open('SECRET').onsuccess = resolve)")
    assert "found null ." in reader.read_text(url)


def test_page_does_not_use_user_http_cache(browser, reader, site):
    cacheable = {"Cache-Control": "max-age=3600"}
    site.add("/data", Response("SECRET", "text/plain", headers=cacheable))
    url = site.add("/", make_script_page("show(await (await fetch('/data')).text())"))
    with browser.open(url) as page:
        wait_until(lambda: "SECRET" in page.evaluate("document.body.innerText"))
    site.add("/data", Response("for anyone", "text/plain", headers=cacheable))
    assert "for anyone" in reader.read_text(url)


def test_page_does_not_use_user_service_worker(browser, reader, site):
    url = site.add("/", make_article("From the server"))
    browser.install_service_worker(site, "SECRET")
    assert "From the server" in reader.read_text(url)


def test_page_gets_no_user_http_login(browser, reader, site):
    authorization = "Basic " + base64.b64encode(b"user:SECRET").decode()

    def require_login(request):
        if request.headers.get("Authorization") == authorization:
            return make_article("Members only")
        return Response("Who are you?", status=401, headers={"WWW-Authenticate": 'Basic realm="club"'})

    url = site.add("/members", require_login)
    with browser.open(site.add("/home", without_favicon(make_article("Home")))) as page:
        page.evaluate(
            """new Promise((resolve) => { const request = new XMLHttpRequest(); request.onload = resolve;
            request.open('GET', '/members', true, 'user', 'SECRET'); request.send(); })"""
        )
        assert "Members only" in page.evaluate("(await fetch('/members')).text()")
    site.requests.clear()

    markup = f"""<img src=/picture><iframe src=/members></iframe>
        <iframe src='data:text/html,<img src={site.base}/opaque>'></iframe>"""
    script = """onpagehide = () => navigator.sendBeacon('/unload');
        new WebSocket(location.origin.replace('http', 'ws') + '/socket'); navigator.sendBeacon('/beacon');
        show('status ' + (await fetch('/members')).status)"""
    text = reader.read_text(site.add("/", make_script_page(script, markup)))
    assert "status 401" in text and "Members only" not in text
    assert reader.read_error_code(url) == "sign_in_required"
    browser.wait_for_cleanup()
    assert {"/picture", "/members", "/beacon", "/opaque"} <= set(site.paths)
    assert authorization not in str(site.requests)


def test_requests_carry_no_added_authorization_header(reader, site):
    site.add("/data", Response("Tide table", "text/plain"))
    assert "Tide table" in reader.read_text(
        site.add("/", make_script_page("show(await (await fetch('/data')).text())"))
    )
    assert [name for request in site.requests for name in request.headers if "authorization" in name] == []


def test_page_can_send_its_own_authorization_header(reader, site):
    site.add("/one", lambda request: Response(request.headers["Authorization"], "text/plain"))
    site.routes["/two"] = site.routes["/one"]
    script = """show(await (await fetch('/one?q', {headers: {Authorization: 'Bearer first'}})).text());
        const request = new XMLHttpRequest(); request.onload = () => show(request.responseText);
        request.open('GET', '/two'); request.setRequestHeader('authorization', 'Bearer second'); request.send();"""
    text = reader.read_text(site.add("/", make_script_page(script)))
    assert "Bearer first" in text and "Bearer second" in text


def add_state_pages(site):
    """Return the URLs of a page that stores STORED in every way it can, and of one that shows what is stored."""
    site.add("/data", Response("STORED", "text/plain", headers={"Cache-Control": "max-age=3600"}))
    site.add("/worker.js", Response("", "text/javascript"))
    store = """document.cookie = 'c=STORED'; localStorage.STORED = 1; sessionStorage.STORED = 1; name = 'STORED';
        indexedDB.open('STORED'); await caches.open('STORED'); await (await fetch('/data')).text();
        await navigator.serviceWorker.register('/worker.js').catch(() => {}); show('kept ' + document.cookie)"""
    inspect = f"""show([document.cookie, localStorage.key(0), sessionStorage.key(0), name, {LIST_DATABASES},
        await caches.keys(), await (await fetch('/data')).text(), !!navigator.serviceWorker.controller].join(' '))"""
    return site.add("/store", make_script_page(store, Set_Cookie="d=STORED")), site.add(
        "/inspect", make_script_page(inspect)
    )


def test_page_stores_nothing_in_user_profile(browser, reader, site):
    store_url, inspect_url = add_state_pages(site)
    assert "c=STORED" in reader.read_text(store_url)
    site.add("/data", Response("fresh", "text/plain"))
    site.requests.clear()
    with browser.open(inspect_url) as page:
        wait_until(lambda: "fresh false" in page.evaluate("document.body.innerText"))
        assert "STORED" not in page.evaluate("document.body.innerText") + str(site.requests)


def test_page_stores_nothing_for_the_next_read(reader, site):
    store_url, inspect_url = add_state_pages(site)
    assert "c=STORED" in reader.read_text(store_url)
    site.add("/data", Response("fresh", "text/plain"))
    site.requests.clear()
    text = reader.read_text(inspect_url)
    assert "fresh false" in text and "STORED" not in text + str(site.requests)


def test_concurrent_reads_share_no_state(reader, site, release_stalled):
    script = "document.cookie = 'c=STORED'; localStorage.STORED = 1; await fetch('/stall')"
    first_call_id = reader.start_read(site.add("/store", make_script_page(script, filled=False)))
    wait_until(lambda: "/stall" in site.paths)
    url = site.add("/", make_script_page("show(`found ${document.cookie} ${localStorage.key(0)}.`)"))
    second_call_id = reader.start_read(url)
    release_stalled()
    reader.finish_read(first_call_id)
    page = reader.finish_read(second_call_id)
    assert "STORED" not in page.get("content", "") + str([one for one in site.requests if one.path == "/"])
    assert "found null." in page["content"]


@pytest.mark.parametrize("path", ["/start", "/", "/data"], ids=["redirect", "page", "request"])
def test_clear_site_data_does_not_affect_user(browser, reader, site, path):
    login = make_script_page("localStorage.kept = 1", Set_Cookie=SESSION_COOKIE)
    with browser.open(site.add("/login", login)) as page:
        expected_cookies = browser.evaluate_in_extension(LIST_USER_COOKIES)
        site.add("/start", make_redirect("/"))
        site.add("/", make_script_page("await fetch('/data'); show(await (await fetch('/more')).text())"))
        site.add("/data", Response())
        site.add("/more", Response("Read", "text/plain"))
        site.routes[path].headers["Clear-Site-Data"] = '"*"'
        assert "Read" in reader.read_text(site.base + "/start")
        browser.wait_for_cleanup()
        assert "SECRET" in str(expected_cookies)
        assert browser.evaluate_in_extension(LIST_USER_COOKIES) == expected_cookies
        assert page.evaluate("localStorage.kept") == "1"


def test_clear_site_data_after_the_read_does_not_sign_user_out(browser, reader, site, make_scheme_site):
    mail_site, may_respond, has_responded = make_scheme_site("127.0.0.2"), threading.Event(), threading.Event()

    def clear_cookies_late(request):
        may_respond.wait(60)
        try:
            request.wfile.write(b'HTTP/1.1 200 OK\r\nClear-Site-Data: "cookies"\r\nContent-Length: 0\r\n\r\n')
        finally:
            has_responded.set()

    browser.open(mail_site.add("/login", Response("Welcome", headers={"Set-Cookie": SESSION_COOKIE}))).close()
    expected_cookies = browser.evaluate_in_extension(LIST_USER_COOKIES)
    script = f"navigator.sendBeacon('{mail_site.add('/beacon', clear_cookies_late)}'); setTimeout(show, 300, 'Sent')"
    assert "Sent" in reader.read_text(site.add("/", make_script_page(script))) and "/beacon" in mail_site.paths
    browser.wait_for_cleanup()
    may_respond.set()
    assert has_responded.wait(30)
    mail_site.add("/inbox", lambda request: Response(f"Cookie: {request.headers['Cookie']}"))
    with browser.open(mail_site.base + "/inbox") as page:
        assert "session=SECRET" in page.evaluate("document.body.innerText")
    assert browser.evaluate_in_extension(LIST_USER_COOKIES) == expected_cookies


def test_user_sign_out_during_a_read_is_not_undone(browser, reader, site, release_stalled):
    site.add("/logout", Response("Signed out", headers={"Set-Cookie": "session=; Max-Age=0"}))
    site.add("/clear", Response(headers={"Clear-Site-Data": '"cookies"'}))
    browser.open(site.add("/login", Response("Welcome", headers={"Set-Cookie": SESSION_COOKIE}))).close()
    script = "await fetch('/stall'); await fetch('/clear'); show('Read '.repeat(50))"
    call_id = reader.start_read(site.add("/", make_script_page(script, filled=False)))
    wait_until(lambda: "/stall" in site.paths)
    browser.open(site.base + "/logout").close()
    release_stalled()
    assert "Read" in reader.finish_read(call_id)["content"]
    browser.wait_for_cleanup()
    site.add("/inbox", lambda request: Response(f"Cookie: {request.headers['Cookie']}"))
    with browser.open(site.base + "/inbox") as page:
        assert "session=" not in page.evaluate("document.body.innerText")


def test_redirect_is_followed_after_clear_site_data(reader, site):
    site.add("/", make_article("Arrived"))
    site.add("/second", make_redirect("/"))
    assert "Arrived" in reader.read_text(site.add("/first", make_redirect("/second", **{"Clear-Site-Data": '"*"'})))


def test_cookies_persist_across_hops_of_one_read(reader, site):
    site.add("/", lambda request: make_article(f"Got {request.headers['Cookie']}"))
    assert "Got ticket=7" in reader.read_text(site.add("/start", make_redirect("/", **{"Set-Cookie": "ticket=7"})))


def test_script_reads_same_site_cookie_from_its_server(reader, site):
    page = make_script_page("show('Got ' + document.cookie)", Set_Cookie="csrf=7; SameSite=Strict")
    assert "Got csrf=7" in reader.read_text(site.add("/", page))


def test_page_that_sets_a_cookie_and_reloads_is_read(reader, site):
    check = make_script_page("document.cookie = 'checked=1'; location.reload()", filled=False)
    url = site.add(
        "/", lambda request: make_article("Passed") if "checked" in request.headers.get("Cookie", "") else check
    )
    assert "Passed" in reader.read_text(url)


@pytest.mark.parametrize(
    "headers", [{"X_Frame_Options": "DENY"}, {"Content_Security_Policy": "frame-ancestors 'none'"}], ids=["xfo", "csp"]
)
def test_page_is_top_level(reader, site, headers):
    assert "Built" in reader.read_text(site.add("/", make_script_page("if (top === self) show('Built')", **headers)))


@pytest.mark.parametrize("max_version", [ssl.TLSVersion.TLSv1_2, ssl.TLSVersion.TLSv1_3], ids=["TLS 1.2", "TLS 1.3"])
@pytest.mark.parametrize(
    ("verify_mode", "expected_via"), [(ssl.CERT_OPTIONAL, "headless"), (ssl.CERT_NONE, "extension")]
)
def test_client_certificate_request_selects_headless(
    browser, reader, make_site, tmp_path, max_version, verify_mode, expected_via
):
    browser.host.configure(f'ca_file = "{write_authority_file(tmp_path)}"\n' + POLICY)
    context = create_server_context("127.0.0.1")
    context.maximum_version, context.verify_mode = max_version, verify_mode
    page = reader.read_page(make_site(tls=context).add("/", make_article("For guests")))
    assert page.get("via") == expected_via, page


def test_untrusted_certificate_is_not_accepted(reader, make_site):
    site = make_site(tls=create_server_context("other.test"))
    assert reader.read_error_code(site.add("/", make_article("Impostor"))) == "tls"
    assert site.requests == []
