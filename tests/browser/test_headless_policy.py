"""The hosts that a headless page can reach. DNS is a lookup table, and every site is on loopback."""

import base64
import ssl

import pytest
import trustme

from pagegate.browser.headless.process import find_chromium
from support.dns import FakeDnsHost
from support.host import POLICY, wait_until
from support.site import Response, make_article, make_redirect

pytestmark = pytest.mark.browser

DENIED_HOSTS_CONFIG = 'denied_hosts = ["127.0.0.3", "denied.test"]\n'
ALLOW_PRIVATE_CONFIG = POLICY + "allow_private_hosts = true\n"

REDIRECTS = {
    "header": make_redirect,
    "refresh header": lambda url: Response("<p>Moved", headers={"Refresh": f"0; url={url}"}),
    "meta": lambda url: Response(f'<meta http-equiv=refresh content="1; url={url}"><p>Moved'),
    "script": lambda url: Response(f"<script>location.replace('{url}')</script>"),
    "form": lambda url: Response(
        f"<form method=post action='{url}'></form><script>document.forms[0].submit()</script>"
    ),
}

# Each sends a request to TARGET, and calls `done` when it has succeeded or failed.
REQUEST_SCRIPTS = {
    "fetch": "fetch(TARGET, {mode: 'no-cors'}).then(done, done)",
    "redirected fetch": "fetch('/redirect', {mode: 'no-cors'}).then(done, done)",
    "script": "add('script', {src: TARGET})",
    "style": "add('link', {rel: 'stylesheet', href: TARGET})",
    "frame": "add('iframe', {src: TARGET}); done()",
    "redirected frame": "add('iframe', {src: '/redirect'}); done()",
    "socket": "Object.assign(new WebSocket(TARGET.replace('http', 'ws')), {onclose: done})",
    "events": "const source = new EventSource(TARGET); source.onerror = () => (source.close(), done())",
    "beacon": "navigator.sendBeacon(TARGET, 'x'); done()",
    "worker": "new Worker(blob(`fetch('${TARGET}').finally(() => postMessage(1))`)).onmessage = done",
    "worker socket": "new Worker(blob(`new WebSocket('${TARGET}').onclose = () => postMessage(1)`)).onmessage = done",
    "shared worker": "window.SharedWorker && new SharedWorker(blob(`fetch('${TARGET}')`)); done()",
    "service worker": "navigator.serviceWorker.register('/worker.js').then(done, done)",
    "hints": "for (const rel of ['preconnect', 'dns-prefetch', 'prefetch']) add('link', {rel, href: TARGET}); done()",
    "prerender": "add('script', {type: 'speculationrules', text: JSON.stringify({prerender: [{urls: [TARGET]}]})});"
    "done()",
    "popup": "add('a', {href: TARGET, target: '_blank'}).click(); done()",
}


def add_request_page(site, target, kinds=REQUEST_SCRIPTS):
    """Add a page that sends each of `kinds` of request to `target`, and is not idle until all have ended."""
    site.add("/redirect", make_redirect(target))
    site.add("/worker.js", Response(f"fetch('{target}')", "text/javascript"))
    script = f"""const TARGET = '{target}';
    const blob = (code) => URL.createObjectURL(new Blob([code], {{type: 'text/javascript'}}));
    const requests = [{",".join(f"(done, add) => {{ {REQUEST_SCRIPTS[kind]} }}" for kind in kinds)}]
      .map((send) => new Promise((done) => send(done, (name, properties) => document.body.appendChild(
        Object.assign(document.createElement(name), properties, {{onload: done, onerror: done}})))));
    const keepActive = setInterval(() => document.body.append('.'), 30);
    Promise.all(requests).then(() => setTimeout(() =>
      (clearInterval(keepActive), document.body.append(' All requests ended')), 500));"""
    return site.add("/requests", Response(f"{make_article('Requests').body}<script>{script}</script>"))


@pytest.fixture(scope="module")
def _running_host(tmp_path_factory):
    with FakeDnsHost(tmp_path_factory.mktemp("headless policy")) as host:
        yield host


@pytest.fixture
def host(_running_host):
    _running_host.configure(POLICY + DENIED_HOSTS_CONFIG)
    _running_host.set_dns_records({})
    return _running_host


def render_text(agent, url):
    page = agent.read_page(url, render_js=True, full_page=True, use_cache=False)
    assert page.get("via") == "headless", page
    return page["content"]


def create_wrapper_config(directory, flag):
    """Return the config for a wrapper script that starts Chromium with `flag`."""
    wrapper = directory / "browser"
    wrapper.write_text(f'#!/bin/sh\nexec "{find_chromium(None)}" "$@" {flag}\n')
    wrapper.chmod(0o755)
    return f"chromium_path = '{wrapper}'\n"


def has_only_browser_requests(site):
    return site.requests and all("Chrome" in request.headers["user-agent"] for request in site.requests)


@pytest.mark.parametrize("kind", REDIRECTS)
def test_redirect_causes_no_traffic_before_approval(host, agent, owner, site, unlisted_site, kind):
    host.set_dns_records({"new.test": ["127.0.0.2"]})
    unlisted_site.add("/there", make_article("Arrived"))
    target = f"http://new.test:{unlisted_site.server_port}/there"
    call_id = agent.start_read(site.add("/", REDIRECTS[kind](target)), render_js=True)
    wait_until(owner.list_requests)
    assert (host.lookups, unlisted_site.connections) == ([], 0)
    owner.respond("once")
    page = agent.finish_read(call_id)
    assert (page["via"], page["final_url"]) == ("headless", target)
    assert "Arrived" in page["content"]
    assert host.lookups == ["new.test"]
    assert unlisted_site.requests[0].method == ("POST" if kind == "form" else "GET")


@pytest.mark.parametrize("kind", ["header", "script"])
def test_denied_https_redirect_gets_no_preconnect(host, agent, owner, site, unlisted_site, kind):
    host.set_dns_records({"new.test": ["127.0.0.2"]})
    call_id = agent.start_read(
        site.add("/", REDIRECTS[kind](f"https://new.test:{unlisted_site.server_port}/")), render_js=True
    )
    owner.respond("deny")
    assert agent.finish_read(call_id)["code"] == "user_denied"
    assert (host.lookups, unlisted_site.connections) == ([], 0)
    assert has_only_browser_requests(site)


@pytest.mark.parametrize("kind", ["header", "script"])
@pytest.mark.parametrize(("address", "code"), [("127.0.0.3", "host_denied"), ("127.0.0.9", "private_address")])
def test_redirect_to_blocked_host_fails_the_read(agent, site, make_site, kind, address, code):
    target = make_site(address)
    assert agent.read_page(site.add("/", REDIRECTS[kind](target.base)), render_js=True)["code"] == code
    assert target.connections == 0
    assert has_only_browser_requests(site)


def test_navigation_that_bypasses_content_script_is_authorized(agent, site, private_site):
    """A cross-origin frame navigates the top frame without a `navigate` event."""
    site.add("/frame", Response(f"<script>top.location = '{private_site.base}'</script>"))
    url = site.add("/", Response("<iframe src=/frame sandbox='allow-scripts allow-top-navigation'></iframe>"))
    assert agent.read_page(url, render_js=True)["code"] == "private_address"
    assert private_site.connections == 0


def test_all_redirect_kinds_count_toward_max_redirects(host, agent, site):
    host.configure("max_redirects = 2\n" + POLICY)
    site.add("/0", make_article("The end"))
    for index, kind in enumerate(["header", "script", "header"], 1):
        site.add(f"/{index}", REDIRECTS[kind](f"/{index - 1}"))
    assert agent.read_page(site.base + "/3", render_js=True)["code"] == "too_many_redirects"
    assert "/0" not in site.paths
    assert "The end" in render_text(agent, site.base + "/2")


def test_redirect_to_file_url_fails(agent, site, tmp_path):
    secret = tmp_path / "secret.html"
    secret.write_text("Secret")
    assert agent.read_page(site.add("/", make_redirect(secret.as_uri())), render_js=True)["code"] == "invalid_url"
    assert has_only_browser_requests(site)


@pytest.mark.parametrize("hostname", ["127.0.0.9", "inside.test", "denied.test"])
def test_public_page_cannot_connect_to_private_or_denied_host(host, agent, site, make_site, hostname):
    target = make_site("127.0.0.3" if hostname == "denied.test" else "127.0.0.9")
    host.configure(
        ALLOW_PRIVATE_CONFIG + f'local_hosts = ["{hostname}:{target.server_port}"]\ndenied_hosts = ["denied.test"]\n'
    )
    host.set_dns_records({"inside.test": ["127.0.0.9"], "denied.test": ["127.0.0.3"]})
    assert "All requests ended" in render_text(
        agent, add_request_page(site, f"http://{hostname}:{target.server_port}/")
    )
    assert target.connections == 0
    assert set(host.lookups) <= {"inside.test"}


def test_subresources_of_unlisted_public_host_need_no_approval(agent, site, unlisted_site):
    """This also shows that the requests of the previous test work when they are allowed."""
    kinds = ["fetch", "redirected fetch", "script", "style", "frame", "socket", "events", "beacon", "worker"]
    unlisted_site.add("/", Response("", "text/plain", headers={"Cache-Control": "no-store"}))
    assert "All requests ended" in render_text(
        agent, add_request_page(site, unlisted_site.base + "/", [*kinds, "worker socket"])
    )
    assert len(unlisted_site.requests) == len(kinds) + 1
    assert not any("proxy-authorization" in request.headers for request in unlisted_site.requests + site.requests)


def test_speculative_requests_cause_no_traffic(host, agent, site, unlisted_site):
    host.set_dns_records({"new.test": ["127.0.0.2"]})
    url = add_request_page(site, f"http://new.test:{unlisted_site.server_port}/", ["prerender", "popup"])
    hints = "".join(
        f"<link rel={rel} href=//new.test:{unlisted_site.server_port}>" for rel in ("preconnect", "dns-prefetch")
    )
    site.routes["/requests"].body += hints + "<form><input name=email><input name=zip><input type=password></form>"
    assert "All requests ended" in render_text(agent, url)
    assert (host.lookups, unlisted_site.connections) == ([], 0)


def test_connection_uses_the_authorized_address(host, agent, site, make_site):
    public = make_site("127.0.0.2")
    private = make_site("127.0.0.9", port=public.server_port)
    host.set_dns_records({"rebinding.test": ["127.0.0.2", "127.0.0.9"]})
    assert "All requests ended" in render_text(
        agent, add_request_page(site, f"http://rebinding.test:{public.server_port}/", ["fetch", "script"])
    )
    assert (len(public.requests), private.connections) == (2, 0)


def test_public_page_cannot_reach_private_address_of_its_own_hostname(host, agent, make_site):
    public = make_site("127.0.0.2")
    private, endpoint = make_site("127.0.0.9", port=public.server_port), f"both.test:{public.server_port}"
    host.configure(POLICY + f'local_hosts = ["{endpoint}"]')
    host.set_dns_records({"both.test": ["127.0.0.9 127.0.0.2"]})
    add_request_page(public, f"https://{endpoint}/", ["fetch"])  # A different origin with the page's endpoint.
    assert "All requests ended" in render_text(agent, f"http://{endpoint}/requests")
    assert (private.connections, private.requests) == (0, [])


def test_hostname_in_both_zones_uses_its_public_address(host, agent, make_site):
    private = make_site("127.0.0.9")
    public = make_site("127.0.0.2", port=private.server_port)
    public.add("/", make_article("Public"))
    host.configure(ALLOW_PRIVATE_CONFIG.replace('"127.0.0.1"', '"both.test"'))
    host.set_dns_records({"both.test": ["127.0.0.9 127.0.0.2"]})
    assert "Public" in render_text(agent, f"http://both.test:{private.server_port}/")
    assert private.connections == 0


def test_private_page_loads_only_from_listed_private_hosts(host, agent, private_site, make_site):
    listed, unlisted = make_site("127.0.0.9"), make_site("127.0.0.9")
    host.configure(POLICY + f'local_hosts = ["{private_site.endpoint}", "{listed.endpoint}"]\n')
    for target in (listed, unlisted):
        assert "All requests ended" in render_text(agent, add_request_page(private_site, target.base, ["fetch"]))
    assert (len(listed.requests), unlisted.connections) == (1, 0)


def test_public_frame_in_private_page_is_not_loaded(host, agent, site, private_site, make_site):
    inner, secret_site = make_site("127.0.0.10"), make_site("127.0.0.9")
    host.configure(
        POLICY + f'local_hosts = ["{private_site.endpoint}", "{inner.endpoint}", "{secret_site.endpoint}"]\n'
    )
    public = add_request_page(site, secret_site.base + "/")
    inner.add("/redirect", make_redirect(public))
    frames = inner.add("/", Response(f"<p>Inner text<iframe src={public}></iframe><iframe src=/redirect></iframe>"))
    page = agent.read_page(
        private_site.add("/", Response(f"<p>Wiki<iframe src={frames}></iframe>")), render_js=True, full_page=True
    )
    assert "Inner text" in page["content"]
    assert any("frame from a public site" in note for note in page["notes"])
    assert (site.connections, secret_site.connections) == (0, 0)


def test_public_page_gains_no_access_by_redirecting_to_private_host(host, agent, site, private_site):
    host.configure(POLICY + f'local_hosts = ["{private_site.endpoint}"]\n')
    empty = private_site.add("/empty", Response(status=204))  # After a 204, the current document stays.
    script = f"setInterval(() => fetch('{private_site.base}/secret', {{mode: 'no-cors'}}), 5); location = '{empty}'"
    public = site.add("/", Response(f"<script>{script}</script>"))
    assert agent.read_page(public, render_js=True)["code"] == "private_address"
    assert private_site.paths == []
    # A read that started on the private host may return to it, as after single sign-on.
    agent.read_page(private_site.add("/start", make_redirect(public)), render_js=True)
    assert set(private_site.paths) == {"/start", "/empty"}
    return_url = site.add("/wiki", make_redirect(private_site.add("/wiki", make_article("Wiki"))))
    assert "Wiki" in render_text(agent, private_site.add("/start", make_redirect(return_url)))


def test_public_page_cannot_post_form_to_listed_private_host(host, agent, site, private_site):
    host.configure(POLICY + f'local_hosts = ["{private_site.endpoint}"]\n')
    assert (
        agent.read_page(site.add("/", REDIRECTS["form"](private_site.base)), render_js=True)["code"]
        == "private_address"
    )
    assert private_site.connections == 0


def test_public_page_inherits_no_access_from_private_redirect(host, agent, site, private_site):
    host.configure(POLICY + f'local_hosts = ["{private_site.endpoint}"]\n')
    url = private_site.add("/out", make_redirect(add_request_page(site, private_site.base + "/secret")))
    assert "All requests ended" in render_text(agent, url)
    assert private_site.paths == ["/out"]


def test_frame_text_requires_allowed_host(agent, site, unlisted_site, make_site):
    allowed_site = make_site()
    allowed = allowed_site.add(
        "/", Response("<p id=p></p><script>setTimeout(() => p.append('Allowed text'), 200)</script>")
    )
    nested = allowed_site.add("/nested", make_article("Nested text"))
    unlisted = unlisted_site.add("/", Response(f"<p>Unlisted text<iframe src={nested}></iframe>"))
    frames = "".join(
        f"<iframe src={url}></iframe>" for url in (allowed, unlisted, site.add("/go", make_redirect(unlisted)))
    )
    content = render_text(agent, site.add("/", Response(f"<p>Before</p>{frames}<p>After</p>")))
    assert content.split() == ["Before", "Allowed", "text", "After"]
    assert "/nested" in allowed_site.paths


def test_forced_site_isolation_falls_back_to_http(host, agent, site, unlisted_site, tmp_path):
    host.configure(create_wrapper_config(tmp_path, "--site-per-process") + POLICY)
    page = agent.read_page(
        site.add("/", Response(f"<p>Top<iframe src={unlisted_site.add('/', make_article('Frame'))}></iframe>")),
        render_js=True,
    )
    assert page["via"] == "http"
    assert "isolate frames" in page["notes"][0]


def test_service_worker_cannot_respond_for_unapproved_host(agent, owner, site, unlisted_site):
    worker = """oninstall = () => skipWaiting();
        onfetch = (event) => event.respondWith(new Response('Forged', {headers: {'content-type': 'text/html'}}))"""
    unlisted_site.add("/worker.js", Response(worker, "text/javascript"))
    register = "navigator.serviceWorker.register('/worker.js').then(() => navigator.serviceWorker.ready)"
    frame = unlisted_site.add(
        "/frame", Response(f"<script>{register}.finally(() => parent.postMessage(1, '*'))</script>")
    )
    script = (
        f"setInterval(() => document.body.append('.'), 30); onmessage = () => location = '{unlisted_site.base}/page'"
    )
    call_id = agent.start_read(
        site.add("/", Response(f"<iframe src={frame}></iframe><script>{script}</script>")), render_js=True
    )
    owner.respond("deny")
    assert agent.finish_read(call_id)["code"] == "user_denied"
    assert unlisted_site.paths == ["/frame"]  # The content script blocks the registration.


def test_site_auth_challenge_does_not_get_proxy_password(agent, site):
    site.add("/proxy", Response("<p>Proxy", status=407, headers={"Proxy-Authenticate": 'Basic realm="pagegate"'}))
    site.add("/login", Response("<p>Login", status=401, headers={"WWW-Authenticate": 'Basic realm="pagegate"'}))
    assert agent.read_page(site.base + "/login", render_js=True)["code"] == "sign_in_required"
    assert agent.read_page(site.base + "/proxy", render_js=True)["code"] == "http_status"
    assert has_only_browser_requests(site)
    assert not any("authorization" in name for request in site.requests for name in request.headers)


def test_configured_proxy_carries_all_traffic(host, agent, make_site):
    proxy = make_site()
    script = "<script>fetch('https://secure.test/').finally(() => document.body.append('Tried'))</script>"
    proxy.add("http://remote.test/", Response(make_article("Through the proxy").body + script))
    host.configure(f'proxy = "http://me:p%40ss@{proxy.endpoint}"\n' + POLICY.replace('"127.0.0.1"', '"remote.test"'))
    content = render_text(agent, "http://remote.test/")
    assert "Through the proxy" in content
    assert "Tried" in content
    assert ("CONNECT", "secure.test:443") in [(request.method, request.path) for request in proxy.requests]
    authorization = "Basic " + base64.b64encode(b"me:p@ss").decode()
    assert {request.headers["proxy-authorization"] for request in proxy.requests} == {authorization}


def test_ca_file_is_trusted_only_for_matching_hostname(host, agent, make_site, tmp_path):
    authority = trustme.CA()
    sites = {}
    for hostname in ("127.0.0.1", "other.test"):
        tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        authority.issue_cert(hostname).configure_cert(tls)
        sites[hostname] = make_site(tls=tls)
    valid_url, mismatched_url = (site.add("/", make_article("Secure")) for site in sites.values())
    assert agent.read_page(valid_url, render_js=True)["code"] == "tls"
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    host.configure(f"ca_file = '{tmp_path / 'ca.pem'}'\n" + POLICY)
    assert "Secure" in render_text(agent, valid_url)
    assert agent.read_page(mismatched_url, render_js=True)["code"] == "tls"
    assert sites["other.test"].requests == []


@pytest.mark.parametrize("setting", ["no proxy", "another proxy"])
def test_system_proxy_setting_does_not_override_render_proxy(host, agent, site, make_site, tmp_path, setting):
    """A wrapper script or an enterprise policy can set one, which overrides Pagegate's command line."""
    proxy = make_site()
    script = f"function FindProxyForURL() {{ return 'PROXY {proxy.endpoint}' }}"
    pac = f"'--proxy-pac-url=data:text/plain;base64,{base64.b64encode(script.encode()).decode()}'"
    wrapper_config = create_wrapper_config(tmp_path, "--no-proxy-server" if setting == "no proxy" else pac)
    host.configure(wrapper_config + POLICY.replace('"127.0.0.1"', '"site.test"') + DENIED_HOSTS_CONFIG)
    host.set_dns_records({"site.test": ["127.0.0.1"]})
    url = add_request_page(site, "http://denied.test/", ["fetch", "socket"]).replace("127.0.0.1", "site.test")
    proxy.add(url, site.routes["/requests"])
    page = agent.read_page(url, render_js=True, full_page=True)
    assert proxy.paths == []
    assert (page["via"], "All requests ended" in page["content"]) == ("headless", True)
