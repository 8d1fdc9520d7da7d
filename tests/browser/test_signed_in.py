"""Signed-in reads, on a site with a login and a separate identity provider."""

import json
from contextlib import suppress

import pytest

from support.host import POLICY, wait_until
from support.model_server import ModelServer, make_text_response
from support.pages import make_script_page
from support.site import Response, make_article, make_redirect, without_favicon

pytestmark = pytest.mark.browser

LOGIN_FORM = Response("<title>Sign in</title><h1>Sign in</h1><form><input name=user><input type=password></form>")
PDF = b"""%PDF-1.1
1 0 obj<</Type/Catalog/Pages 2 0 R>>endobj 2 0 obj<</Type/Pages/Kids[3 0 R]/Count 1>>endobj
3 0 obj<</Type/Page/Parent 2 0 R/MediaBox[0 0 300 99]/Contents 4 0 R
/Resources<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>>>endobj
4 0 obj<</Length 44>>stream
BT /F 12 Tf 9 50 Td (Your mooring fee) Tj ET
endstream endobj trailer<</Root 1 0 R>>"""


def has_session(request):
    return f"session{request.server.server_port}=yes" in request.headers.get("Cookie", "")


def make_session_header(site, same_site="Strict"):
    return {"Set-Cookie": f"session{site.server_port}=yes; HttpOnly; SameSite={same_site}"}


def sign_in(browser, site, same_site="Strict"):
    browser.open(
        site.add("/signed-in", without_favicon(Response("Welcome", headers=make_session_header(site, same_site))))
    ).close()
    site.requests.clear()


def add_member_page(site, path, response):
    site.add("/login", LOGIN_FORM)
    return site.add(path, lambda request: response if has_session(request) else make_redirect("/login"))


def start_auto_read(reader, url):
    return reader.agent.start_read(url, signed_in=True)


def test_allowed_host_still_requires_signed_in_grant(browser, reader, site):
    sign_in(browser, site)
    url = add_member_page(site, "/", make_article("Your berth"))
    assert reader.agent.read_page(url)["code"] == "sign_in_required"
    site.requests.clear()
    call_id = start_auto_read(reader, url)
    assert browser.wait_for_request()["identity"] == "signed_in" and "/" not in site.paths
    browser.respond("hour")
    page = reader.finish_read(call_id)
    assert page["signed_in"] and "Your berth" in page["content"]
    assert reader.agent.read_page(url)["code"] == "sign_in_required"


@pytest.mark.parametrize(
    ("response", "text"),
    [(make_article("Your berth"), "Your berth"), (Response(PDF, "application/pdf"), "Your mooring fee")],
    ids=["html", "pdf"],
)
def test_static_page_opens_no_tab(browser, reader, site, grant, response, text):
    sign_in(browser, site)
    grant(site)
    browser.evaluate_in_extension("chrome.tabs.onCreated.addListener(() => window.created++), window.created = 0")
    assert text in reader.finish_read(start_auto_read(reader, add_member_page(site, "/", response)))["content"]
    assert browser.evaluate_in_extension("window.created") == 0


def test_one_approval_covers_fetch_then_render(browser, reader, site):
    sign_in(browser, site)
    with browser.open(site.add("/home", make_article("Home"))) as page:
        page.evaluate("localStorage.boat = 'Petrel'")
    add_member_page(site, "/data", Response("berth 12 " * 30, "text/plain"))
    script = "show(localStorage.boat + ' at ' + await (await fetch('/data')).text())"
    call_id = start_auto_read(reader, add_member_page(site, "/", make_script_page(script, filled=False)))
    browser.respond("once")
    assert "Petrel at berth 12" in reader.finish_read(call_id)["content"]


def test_late_allow_once_covers_one_read_of_shown_url(browser, reader, site):
    browser.host.configure("approval_timeout = 0\n" + POLICY)
    url, other = site.add("/", make_article("Shown")), site.add("/other", make_article("Other"))
    options = {"signed_in": True, "render_js": False}
    assert reader.read_error_code(url, **options) == "approval_pending"
    request = browser.wait_for_request()
    assert reader.read_error_code(other, **options) == "approval_pending"
    wait_until(lambda: len(browser.wait_for_request()["urls"]) == 2)
    browser.call_owner_api("respond", id=request["id"], response="once", shown_count=1)
    assert reader.read_error_code(other, **options) == "approval_pending"
    assert "Shown" in reader.read_text(url, **options)
    assert reader.read_error_code(url, **options) == "approval_pending"
    assert site.paths == ["/"]


def test_always_allow_covers_one_origin(browser, reader, site, make_site):
    call_id = start_auto_read(reader, site.add("/", make_article("Your berth")))
    browser.respond("always")
    assert reader.finish_read(call_id)["signed_in"]
    assert {"key": "signed_in", "host": site.base, "tool": None, "expires": None} in browser.get_state()["grants"]
    other_port_site = make_site()
    browser.host.configure("approval_timeout = 0\n" + POLICY)
    assert reader.read_error_code(other_port_site.base, signed_in=True) == "approval_pending"
    assert other_port_site.requests == []


def test_revoked_grant_requires_approval(browser, reader, site, grant):
    grant(site)
    browser.host.configure("approval_timeout = 0\n" + POLICY)
    browser.call_owner_api("revoke", key="signed_in", host=site.base, tool=None)
    assert reader.read_error_code(site.base, signed_in=True) == "approval_pending"
    assert site.requests == []


def test_always_deny_persists(browser, reader, site):
    call_id = start_auto_read(reader, site.base)
    browser.respond("always_deny")
    assert reader.finish_read(call_id)["code"] == reader.read_error_code(site.base, signed_in=True) == "user_denied"
    assert site.connections == 0 and browser.get_state()["requests"] == []


def test_denied_host_overrides_grant(browser, reader, site, grant):
    grant(site)
    browser.host.configure(POLICY + 'denied_hosts = ["127.0.0.1"]')
    assert reader.read_error_code(site.base, signed_in=True) == "host_denied"
    assert site.requests == []


def test_direct_fetch_redirect_is_authorized_before_sending(reader, site, grant, private_site):
    grant(site)
    assert (
        reader.read_error_code(site.add("/", make_redirect(private_site.base)), signed_in=True, render_js=False)
        == "private_address"
    )
    assert private_site.connections == 0


def test_direct_fetch_respects_max_content_length(browser, reader, site, grant):
    grant(site)
    browser.host.configure("max_content_length = 100000\n" + POLICY)
    assert (
        reader.read_error_code(site.add("/", make_article("tide " * 30000)), signed_in=True, render_js=False)
        == "too_large"
    )


@pytest.mark.parametrize("browser", ["chromium"], indirect=True)
def test_response_over_message_limit_is_too_large(browser, reader, site, grant):
    grant(site)
    browser.host.configure("max_content_length = 100000000\n" + POLICY)
    url = site.add("/", Response(b"tide " * 11_000_000, "text/plain"))
    assert reader.read_error_code(url, signed_in=True, render_js=False) == "too_large"


@pytest.mark.parametrize("render", [False, True], ids=["direct fetch", "in a tab"])
def test_login_wall_is_reported_without_dialog(reader, site, grant, render):
    grant(site)
    challenge = site.add("/basic", Response("No", status=401, headers={"WWW-Authenticate": 'Basic realm="club"'}))
    for url in (add_member_page(site, "/", make_article("Your berth")), challenge):
        assert reader.read_error_code(url, signed_in=True, render_js=render) == "sign_in_required"


def test_open_to_sign_in_opens_an_ordinary_tab(browser, site):
    assert browser.call_owner_api("open_to_sign_in", url="file:///nowhere")["error"]["code"] == "invalid_url"
    url = site.add("/login", LOGIN_FORM)
    browser.call_owner_api("open_to_sign_in", url=url)
    [tab] = wait_until(lambda: [tab for tab in browser.list_tabs() if tab.get("url") == url])
    assert tab["active"]
    browser.evaluate_in_extension(f"chrome.tabs.remove({tab['id']})")


def add_sso_page(site, provider, return_method):
    """A page that redirects to `provider`, which sends a visitor with a session back."""
    callback = site.add("/callback", make_redirect("/", **make_session_header(site, "Lax")))
    form = make_script_page("document.forms[0].submit()", f"<form method=post action={callback}><input name=t></form>")
    provider_response = {"redirect": make_redirect(callback), "form": form}[return_method]
    auth_url = provider.add(
        "/auth",
        lambda request: provider_response if has_session(request) else make_article("PROVIDER asks who you are"),
    )
    return site.add(
        "/", lambda request: make_article("Your berth") if has_session(request) else make_redirect(auth_url)
    )


@pytest.mark.parametrize("return_method", ["redirect", "form"])
def test_sso_passes_through_identity_provider(browser, reader, site, grant, unlisted_site, return_method):
    grant(site)
    sign_in(browser, unlisted_site, "Lax")
    call_id = start_auto_read(reader, add_sso_page(site, unlisted_site, return_method))
    request = browser.wait_for_request()
    assert (request["identity"], request["origin"]) == (
        "pass_through",
        unlisted_site.base,
    ) and "/auth" not in unlisted_site.paths
    browser.respond("once")
    assert "Your berth" in reader.finish_read(call_id)["content"]


def test_identity_provider_pages_are_never_returned(browser, reader, site, grant, unlisted_site):
    grant(site)
    url = add_sso_page(site, unlisted_site, "redirect")
    call_id = start_auto_read(reader, url)
    browser.respond("always")
    pages = [reader.finish_read(call_id), reader.read_page(url, signed_in=True)]
    assert [page["code"] for page in pages] == ["sign_in_required"] * 2
    framing_url = site.add("/framing", make_script_page(markup=f"<iframe src={unlisted_site.base}/auth></iframe>"))
    assert "PROVIDER" not in str(pages) + reader.read_text(framing_url, signed_in=True)
    browser.host.configure("approval_timeout = 0\n" + POLICY)
    assert reader.read_error_code(unlisted_site.base + "/auth", signed_in=True) == "approval_pending"


def test_signed_in_text_reaches_only_its_agent(browser, reader, site, grant):
    sign_in(browser, site)
    grant(site)
    url, host = add_member_page(site, "/", make_article("Berth Q17x is yours")), browser.host
    with ModelServer(make_text_response("Q17x")) as server, host.agent("another") as other:
        model = f'{POLICY}[model]\nbase_url = "{server.base_url}"\nname = "scripted"\n'
        host.configure(model)
        page = reader.agent.read_page(url, signed_in=True, prompt="Which berth?")
        assert ("Q17x" in page["content"], server.requests) == (True, [])
        assert other.call("fetch_urls", urls=url)["pages"][0]["code"] == "sign_in_required"
        host.configure(model + "share_signed_in = true")
        result = reader.agent.call("web_retrieve", urls=url, signed_in=True, prompt="Which berth?")
        assert (result["answer"], result["pages"][0]["cached"]) == ("Q17x", False)
    files = [path for path in host.home.rglob("*") if path.is_file() and not path.is_symlink()]
    assert [path for path in files if b"Q17x" in read_or_empty(path)] == []


def read_or_empty(path):
    with suppress(OSError):  # The browser's profile is in there too, and it keeps changing.
        return path.read_bytes()
    return b""


def test_allow_once_covers_url_with_fragment(browser, reader, site):
    call_id = start_auto_read(reader, site.add("/", make_article("Your berth")) + "#fees")
    browser.respond("once")
    assert "Your berth" in reader.finish_read(call_id)["content"]


def test_direct_fetch_follows_refresh_header(reader, site, grant):
    grant(site)
    site.add("/target", make_article("Arrived"))
    url = site.add("/", Response("Moved", headers={"Refresh": "0; url=/target"}))
    assert "Arrived" in reader.read_text(url, signed_in=True, render_js=False)


def test_grants_stored_by_release_0_2_0_apply(browser, reader, site, make_site):
    denied_site = make_site()
    grants = [
        {"key": "signed_in", "host": site.base, "expires": None},
        {"key": "pass_through", "host": "https://login.example", "expires": 9e9},
        {"key": "signed_in_denied", "host": denied_site.base, "expires": None},
    ]
    browser.evaluate_in_extension(f"chrome.storage.local.set({{grants: {json.dumps(grants)}}})")
    assert browser.get_state()["grants"][:3] == [grant | {"tool": None} for grant in grants]
    assert "Your berth" in reader.read_text(site.add("/", make_article("Your berth")), signed_in=True)
    assert reader.read_error_code(denied_site.base, signed_in=True) == "user_denied"
