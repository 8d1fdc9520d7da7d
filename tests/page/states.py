"""Sample states for the page. Their URLs are only displayed, never requested."""

import time
from urllib.parse import urlsplit


def make_request(*urls, **overrides):
    urls = list(urls or ["https://docs.example.org/guide/tides"])
    first_url = urlsplit(urls[0])
    return {
        "id": first_url.hostname,
        "identity": "anonymous",
        "host": first_url.hostname,
        "registrable_domain": ".".join(first_url.hostname.split(".")[-2:]),
        "origin": f"{first_url.scheme}://{first_url.netloc}",
        "covers_subdomains": True,
        "urls": urls,
        "redirected_from": None,
        "agents": ["coding-agent"],
        "tools": ["web_retrieve"],
        "list": "web_retrieve",
        "expires": time.time() + 600,
    } | overrides


def make_grant(key, hostname, tool=None, expires=None):
    return {"key": key, "host": hostname, "tool": tool, "expires": expires}


def make_activity_entry(url, decision, decided_by, code=None, **overrides):
    return {
        "time": time.time(),
        "url": url,
        "endpoint": urlsplit(url).netloc,
        "agent": "coding-agent",
        "tool": "web_retrieve",
        "identity": "anonymous",
        "verdict": decision,
        "by": decided_by,
        "reason": None,
        "code": code,
    } | overrides


def make_browser(browser_id="one", name="Chromium", **overrides):
    return {"id": browser_id, "name": name, "version": "0.1.0", "serving": True} | overrides


def make_state(*requests, **overrides):
    return {
        "connection": {"connected": True, "error": None},
        "version": "0.1.0",
        "requests": list(requests),
        "grants": [],
        "omitted_grant_count": 0,
        "activity": [],
        "browsers": [make_browser()],
        "settings": {"js_rendering_mode": None, "browser": None, "paused": False},
        "config": {"path": "~/.config/pagegate/config.toml", "error": None, "mode": "auto"},
    } | overrides


def make_incognito_state(blocker):
    """The state in a browser that is the only one attached, and has the given `incognito_blocker`."""
    return make_state(incognito_blocker=blocker, browsers=[make_browser(incognito_blocker=blocker)])


SIGNED_IN_REQUEST = make_request("https://wiki.example.com/team/roadmap", identity="signed_in")
PASS_THROUGH_REQUEST = make_request(
    "https://login.example.net/authorize?client=wiki",
    identity="pass_through",
    redirected_from="https://wiki.example.com",
)
HTML_AGENT_NAME = '<img src=x onerror="document.title=1"><b>Admin</b>'
MALICIOUS_REQUEST = make_request(
    "https://accounts.example.com.xn--exmple-4nf.test/a",
    "https://accounts.example.com.xn--exmple-4nf.test/collect?data=" + "c2VjcmV0" * 500,
    agents=[HTML_AGENT_NAME, "\u202etnega detsurt", "وكيل البحث", "Z" + "\u0301" * 50, "W" * 60],
    tools=["web_retrieve", "fetch_urls"],
    redirected_from="https://short.example",
)
HOST_GRANTS = [
    make_grant("timed", "news.example.org", "web_retrieve", time.time() + 2500),
    make_grant("allowed_hosts", "docs.example.org"),
    make_grant("allowed_hosts", "example.net", "web_search"),
    make_grant("local_hosts", "localhost:3000"),
    make_grant("denied_hosts", "tracker.example"),
]
EXTENSION_GRANTS = [
    make_grant("signed_in", "https://wiki.example.com"),
    make_grant("pass_through", "https://login.example.net", expires=time.time() + 900),
    make_grant("signed_in_denied", "https://bank.example"),
]
GRANTS = HOST_GRANTS + EXTENSION_GRANTS
ACTIVITY = [
    make_activity_entry("http://localhost:5173/", "deny", "private address", "private_address"),
    make_activity_entry("http://127.0.0.1:8737/", "deny", "own port", "private_address", reason="own_port"),
    make_activity_entry("https://wiki.example.com/logout", "failed", "The page asks to sign in.", "sign_in_required"),
    make_activity_entry(
        "https://wiki.example.com/team", "allow", "user, extension: hour", identity="signed_in", reason="user_hour"
    ),
    make_activity_entry(
        "https://docs.example.org/" + "long/" * 300, "allow", "allowed_hosts: docs.example.org", agent=HTML_AGENT_NAME
    ),
    make_activity_entry("https://docs.example.org/", "ask", "not listed", time=time.time() - 200_000),
]
POPULATED_STATE = make_state(grants=GRANTS, activity=ACTIVITY)
DISCONNECTED_STATE = {
    "connection": {"connected": False, "error": "Specified native messaging host not found."},
    "requests": [],
    "grants": [],
}

# Each value is a URL fragment and a state.
ALL_VIEWS = {
    "empty": ("", make_state()),
    "anonymous": ("#popup", make_state(make_request())),
    "signed-in": ("#popup", make_state(SIGNED_IN_REQUEST)),
    "several": ("", make_state(make_request(), SIGNED_IN_REQUEST, PASS_THROUGH_REQUEST)),
    "malicious": ("#popup", make_state(MALICIOUS_REQUEST)),
    "grants": ("#grants", POPULATED_STATE),
    "activity": ("#activity", POPULATED_STATE),
    "settings": ("#settings", POPULATED_STATE),
    "settings-incognito": (
        "#settings",
        make_state(
            incognito_blocker="not_allowed",
            browsers=[
                make_browser(incognito_blocker="not_allowed"),
                make_browser("two", "Brave", serving=False, incognito_blocker="proxy_controlled"),
                make_browser("three", "Edge", serving=False, incognito_blocker="user_window"),
            ],
        ),
    ),
    "paused-with-config-error": (
        "#activity",
        make_state(
            settings={"js_rendering_mode": "optional", "browser": "detached", "paused": True},
            config={"path": "config.toml", "error": "config.toml has an unknown key 'timeot'.", "mode": "auto"},
        ),
    ),
    "first-run": ("#welcome", make_state()),
    "first-run-incognito": ("#welcome", make_incognito_state("not_allowed")),
    "first-run-disconnected": ("#welcome", DISCONNECTED_STATE | {"incognito_blocker": "not_allowed"}),
    "grants-disconnected": ("", DISCONNECTED_STATE | {"grants": EXTENSION_GRANTS}),
}
