"""Real browsers with the extension attached to a host, started as a user's would be.

Playwright does not start them: its flags switch off the background-tab throttling that users have. It can still
drive a Chromium from here, with `playwright.chromium.connect_over_cdp(browser.devtools_url)`.

    with Host(home) as host, Chromium(host) as browser:
        page = browser.open(url)
        page.evaluate("document.title")
"""

import itertools
import json
import os
import shutil
import subprocess
import tempfile
import uuid
from contextlib import ExitStack, suppress
from pathlib import Path

import psutil
from websockets.sync.client import connect

from pagegate.system.paths import get_extension_dir
from support.host import PAGEGATE, wait_until
from support.site import Response, without_favicon
from support.tls import AUTHORITY_BASE64

# Runs in the extension's own page, so it takes the same path as the user's clicks.
OWNER_API_CALL = """new Promise((resolve) => {
  const port = chrome.runtime.connect({name: "owner-api"});
  port.onMessage.addListener((response) => response.id && (resolve(response), port.disconnect()));
  port.postMessage(%s);
})"""

LIST_READ_RESOURCES = """[
  ...Object.keys({...await chrome.storage.session.get(), ...await chrome.storage.local.get()})
    .filter((key) => /^(tab|visits) /.test(key)),
  ...await chrome.declarativeNetRequest.getSessionRules(),
  ...(await chrome.contextualIdentities?.query({}) ?? []).filter(({name}) => name.startsWith("Pagegate")),
]"""


class RemoteProtocol:
    """Chromium's DevTools protocol and WebDriver BiDi use the same message framing."""

    def __init__(self, socket):
        self._socket = socket
        self._ids = itertools.count(1)
        self.events = []

    def call(self, method, session=None, /, **params):
        call_id = next(self._ids)
        routing = {"sessionId": session} if session else {}
        self._socket.send(json.dumps({"id": call_id, "method": method, "params": params, **routing}))
        while (message := json.loads(self._socket.recv(timeout=60))).get("id") != call_id:
            self.events.append(message)
        if "error" in message:
            raise RuntimeError(f"{method}: {message}")
        return message["result"]


class Page:
    def __init__(self, browser, handle):
        self._browser = browser
        self.handle = handle

    def evaluate(self, expression):
        """Await a JavaScript expression, and return its value as JSON would carry it."""
        wrapped = f"(async () => JSON.stringify(await ({expression}) ?? null))()"
        return json.loads(self._browser._evaluate(self.handle, wrapped))

    def close(self):
        self._browser._close(self.handle)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()


class Browser:
    """The base class of both browsers. Neither has DNS, so they reach only loopback."""

    def __init__(self, host, *flags, extension=None):
        self.host = host
        self.flags = flags
        self.extension_dir = extension or get_extension_dir()
        self._stack = ExitStack()
        self._extension_page = None

    def __enter__(self):
        with self._stack as stack:
            self.home_dir = Path(stack.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True)))
            self.env = {**self.host.env, "HOME": str(self.home_dir)}
            self.env = {name: value for name, value in self.env.items() if not name.startswith("XDG_")}
            previous_ids = self._list_attached_ids()
            self._start()
            [self.id] = wait_until(lambda: self._list_attached_ids() - previous_ids, 60)
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_):
        self._stack.close()

    def evaluate_in_extension(self, expression):
        """Evaluate an expression in the extension's own page, which has its `chrome` APIs."""
        self._extension_page = self._extension_page or self.open(f"{self.extension_origin}/page/index.html")
        return self._extension_page.evaluate(expression)

    def call_owner_api(self, method, **params):
        """Call the background script as the confirmation page does, and return the whole response."""
        return self.evaluate_in_extension(OWNER_API_CALL % json.dumps({"id": 1, "method": method, "params": params}))

    def get_state(self):
        return self.call_owner_api("state")["result"]

    def wait_for_request(self):
        """Return the first approval request."""
        return wait_until(lambda: self.get_state()["requests"])[0]

    def respond(self, user_response):
        """Respond to the first approval request on the extension's page, and return it."""
        request = self.wait_for_request()
        response = self.call_owner_api(
            "respond", id=request["id"], response=user_response, shown_count=len(request["urls"])
        )
        assert "error" not in response, response
        wait_until(lambda: request["id"] not in [other["id"] for other in self.get_state()["requests"]])
        return request

    def list_tabs(self):
        """Every tab in a regular window, except those that show the confirmation page."""
        contexts = self.evaluate_in_extension("chrome.runtime.getContexts({contextTypes: ['TAB']})")
        page_tab_ids = {context["tabId"] for context in contexts if "/page/index.html" in context["documentUrl"]}
        return [
            tab
            for tab in self.evaluate_in_extension("chrome.tabs.query({})")
            if tab["id"] not in page_tab_ids and not tab["incognito"]
        ]

    def list_incognito_tabs(self):
        return [tab for tab in self.evaluate_in_extension("chrome.tabs.query({})") if tab["incognito"]]

    def list_history(self):
        matches = self.evaluate_in_extension("chrome.history.search({text: '', startTime: 0, maxResults: 10000})")
        return {item["url"] for item in matches if "/page/index.html" not in item["url"]}

    def list_closed_tabs(self):
        """What "reopen closed tab" would bring back."""
        return self.evaluate_in_extension(
            "(await chrome.sessions.getRecentlyClosed()).flatMap(({tab}) => tab?.url ?? [])"
        )

    def list_downloads(self):
        """The files in the browser's default download directory."""
        return [path.name for path in self.home_dir.glob("Downloads/*")]

    def list_read_resources(self):
        """The storage keys, rules and containers that reads have left behind."""
        return self.evaluate_in_extension(LIST_READ_RESOURCES)

    def wait_for_cleanup(self):
        wait_until(lambda: not self.list_read_resources())

    def install_service_worker(self, site, response_text=None):
        """Register a service worker that responds with `response_text`, or else forwards each request."""
        self.wait_for_cleanup()  # The rules of the previous test's read apply to this hostname too.
        response = f"new Response({json.dumps(response_text)})" if response_text else "fetch(event.request)"
        code = f"onactivate = () => clients.claim(); onfetch = (event) => event.respondWith({response})"
        site.add("/users-worker.js", Response(code, "text/javascript"))
        with self.open(site.add("/install", without_favicon(Response("Installing")))) as page:
            page.evaluate("navigator.serviceWorker.register('/users-worker.js')")
            wait_until(lambda: page.evaluate("!!navigator.serviceWorker.controller"))

    def kill(self):
        """End the browser and its helpers, but not a host that one of them started."""
        with suppress(psutil.NoSuchProcess):
            for process in [*psutil.Process(self.process.pid).children(recursive=True), self.process]:
                with suppress(psutil.NoSuchProcess, ProcessLookupError):
                    if os.getsid(process.pid) == self.process.pid:
                        process.kill()
        self.process.wait()

    def _list_attached_ids(self):
        with self.host.owner() as owner:
            return {browser["id"] for browser in owner.call("state")["browsers"]}

    def _register(self, *options):
        command = [PAGEGATE, "install", *map(str, options)]
        subprocess.run(command, env=self.env, check=True, capture_output=True, stdin=subprocess.DEVNULL)

    def _launch(self, program, *arguments):
        executable = shutil.which(program)
        assert executable, f"the browser tests need {program} on PATH"
        null_streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        self.process = subprocess.Popen([executable, *arguments], env=self.env, start_new_session=True, **null_streams)
        self._stack.callback(self.kill)

    def _connect(self, url):
        self.protocol = RemoteProtocol(
            self._stack.enter_context(connect(url, proxy=None, max_size=None, max_queue=None))
        )


def get_offline_flags(names=None):
    """Chromium's flags for reaching nothing but loopback. `names` maps host names to loopback addresses."""
    rules = "".join(f"MAP {name} {address}, " for name, address in (names or {}).items())
    return [
        *["--disable-background-networking", "--disable-component-update", "--disable-quic", "--disable-sync"],
        *["--no-first-run", "--no-proxy-server", "--password-store=basic"],
        "--disable-features=WebUIOmniboxPopup,WebUIOmniboxAimPopup",  # Two renderer processes for each window.
        f"--host-resolver-rules={rules}MAP * ~NOTFOUND, EXCLUDE 127.0.0.*, EXCLUDE localhost",
    ]


class Chromium(Browser):
    extension_origin = "chrome-extension://fccmpmomghnmhbfmohaoiljdfmcgdfij"

    def __init__(self, host, *flags, names=None, display=None, extension=None, allow_incognito=True):
        """With an X `display`, it has real windows."""
        self._allow_incognito = allow_incognito
        display_flag = f"--display={display}" if display else "--headless=new"
        super().__init__(host, *get_offline_flags(names), display_flag, *flags, extension=extension)

    def _start(self):
        profile = self.home_dir / "profile"
        self._register("--browser", "chromium", "--profile-dir", profile)
        extension_id = self.extension_origin.removeprefix("chrome-extension://")
        preferences = {
            "certificates": {"ca_certificates": [AUTHORITY_BASE64]},
            "extensions": {
                "settings": {extension_id: {"incognito": self._allow_incognito}},
                "ui": {"developer_mode": True},
            },
        }
        (profile / "Default").mkdir()
        (profile / "Default/Preferences").write_text(json.dumps(preferences))
        self._launch(
            "chromium",
            "--remote-debugging-port=0",
            *[f"--user-data-dir={profile}", f"--load-extension={self.extension_dir}", *self.flags],
            *["--no-sandbox"] * (os.geteuid() == 0),
            "about:blank",
        )
        port_file = profile / "DevToolsActivePort"
        port, path = wait_until(lambda: port_file.exists() and port_file.read_text().split(), 60)
        self.devtools_url = f"http://127.0.0.1:{port}"
        self._connect(f"ws://127.0.0.1:{port}{path}")

    def open(self, url):
        """Open a tab as the user would, and wait until it has loaded."""
        page = self.attach(self.protocol.call("Target.createTarget", url="about:blank")["targetId"])
        self.protocol.call("Page.navigate", page.handle[1], url=url)
        wait_until(lambda: self._has_loaded(page))
        return page

    def open_incognito(self, url):
        """Open an incognito window as the user would, and wait until `url` has loaded in it."""
        self.evaluate_in_extension(f"chrome.windows.create({{incognito: true, url: {json.dumps(url)}}})")
        [target] = wait_until(lambda: [target for target in self.list_targets() if target["url"] == url])
        page = self.attach(target["targetId"])
        wait_until(lambda: self._has_loaded(page) and page.evaluate("location.href") == url)
        return page

    def get_incognito_proxy_mode(self):
        return self.evaluate_in_extension("chrome.proxy.settings.get({incognito: true})")["value"]["mode"]

    def stop_background_script(self):
        with self.open("chrome://version/") as page:
            self.protocol.call("ServiceWorker.enable", page.handle[1])
            self.protocol.call("ServiceWorker.stopAllWorkers", page.handle[1])

    def list_targets(self, kind="page"):
        return [target for target in self.protocol.call("Target.getTargets")["targetInfos"] if target["type"] == kind]

    def attach(self, target):
        """A Page for one of `list_targets()`. Its handle is the target and its session, for `protocol.call`."""
        return Page(
            self, (target, self.protocol.call("Target.attachToTarget", targetId=target, flatten=True)["sessionId"])
        )

    def _has_loaded(self, page):
        with suppress(RuntimeError):  # It is between documents.
            return page.evaluate("document.readyState == 'complete' && location.href != 'about:blank'")

    def _evaluate(self, handle, expression):
        response = self.protocol.call("Runtime.evaluate", handle[1], expression=expression, awaitPromise=True)
        if "exceptionDetails" in response:
            raise RuntimeError(response["exceptionDetails"])
        return response["result"]["value"]

    def _close(self, handle):
        self.protocol.call("Target.closeTarget", targetId=handle[0])
        wait_until(lambda: handle[0] not in [target["targetId"] for target in self.list_targets()])


# Both browsers resolve this to 127.0.0.1. Firefox upgrades to https only for a hostname with a public suffix.
PUBLIC_SUFFIX_HOSTNAME = "harbour.example.com"

FIREFOX_PREFS = {
    "network.dns.localDomains": PUBLIC_SUFFIX_HOSTNAME,
    "dom.security.https_first_for_custom_ports": True,  # As it does for port 80, which a test cannot have.
    "network.dns.disabled": True,
    "network.trr.mode": 5,
    "network.proxy.type": 0,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "app.normandy.enabled": False,
    "browser.newtabpage.enabled": False,
    "browser.aboutwelcome.enabled": False,
    "browser.preonboarding.enabled": False,
    "browser.shell.checkDefaultBrowser": False,
    "browser.startup.homepage_override.mstone": "ignore",
    "datareporting.policy.dataSubmissionEnabled": False,
    "dom.push.connection.enabled": False,
    "ui.prefersReducedMotion": 1,  # With the next one, saves the CPU time of painting an unseen tab strip.
    "layout.frame_rate": 10,
    "remote.prefs.recommended": False,  # They would make it less like a user's.
}


class Firefox(Browser):
    def _start(self):
        profile, extension_uuid = self.home_dir / "profile", str(uuid.uuid4())
        self.extension_origin = f"moz-extension://{extension_uuid}"
        manifest = json.loads((self.extension_dir / "manifest.json").read_text())
        names = json.dumps({manifest["browser_specific_settings"]["gecko"]["id"]: extension_uuid})
        prefs = FIREFOX_PREFS | {"extensions.webextensions.uuids": names}
        profile.mkdir()
        (profile / "user.js").write_text("".join(f"user_pref({json.dumps(pair)[1:-1]});\n" for pair in prefs.items()))
        self._register("--browser", "firefox")
        self._launch(
            "firefox-esr" if shutil.which("firefox-esr") else "firefox",
            *["--headless", "--no-remote", "--profile", str(profile), "--remote-debugging-port=0"],
            *["--remote-allow-system-access", *self.flags, "about:blank"],
        )
        port_file = profile / "WebDriverBiDiServer.json"
        port = json.loads(wait_until(lambda: port_file.exists() and port_file.read_text(), 90))["ws_port"]
        self._connect(f"ws://127.0.0.1:{port}/session")
        self.protocol.call("session.new", capabilities={"alwaysMatch": {"unhandledPromptBehavior": "ignore"}})
        # New tabs go beside this one, and not into the approval window.
        self._first_tab = self.protocol.call("browsingContext.getTree")["contexts"][0]["context"]
        self.protocol.call("webExtension.install", extensionData={"type": "path", "path": str(self.extension_dir)})
        self.get_chrome_window().evaluate(
            f"""!!Cc["@mozilla.org/security/x509certdb;1"].getService(Ci.nsIX509CertDB)
                .addCertFromBase64("{AUTHORITY_BASE64}", "C,,")"""
        )

    def open(self, url):
        """Open a tab as the user would, and wait until it has loaded."""
        context = self.protocol.call("browsingContext.create", type="tab", referenceContext=self._first_tab)["context"]
        self.protocol.call("browsingContext.navigate", context=context, url=url, wait="complete")
        return Page(self, context)

    def get_chrome_window(self):
        """A Page for the browser's window itself, which has Firefox's internal modules."""
        [window, *_] = self.protocol.call("browsingContext.getTree", **{"moz:scope": "chrome"})["contexts"]
        return Page(self, window["context"])

    def _evaluate(self, handle, expression):
        response = self.protocol.call(
            "script.evaluate", target={"context": handle}, expression=expression, awaitPromise=True
        )
        if "exceptionDetails" in response:
            raise RuntimeError(response["exceptionDetails"])
        return response["result"]["value"]

    def _close(self, handle):
        self.protocol.call("browsingContext.close", context=handle)
