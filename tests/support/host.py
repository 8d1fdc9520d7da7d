"""A real host in its own PAGEGATE_HOME, with agent and owner connections."""

import itertools
import json
import os
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

from websockets.sync.client import connect

PAGEGATE = str(Path(sys.executable).with_name("pagegate"))

# 127.0.0.1 is allowed. 127.0.0.2 to 127.0.0.7 stand for public hosts that are not listed. The rest is private.
POLICY = """
[policy]
allowed_hosts = ["127.0.0.1"]
private_ranges = ["127.0.0.0/29"]
"""
NO_BROWSER = 'js_rendering_mode = "disabled"\n'


def wait_until(condition, timeout=30):
    """Return the condition's first true value."""
    deadline, delay = time.monotonic() + timeout, 0.02
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still false after {timeout} s: {condition}"
        time.sleep(delay)
        delay = min(1.3 * delay, 0.15)  # Most conditions query a browser, which competes for the CPU.
    return value


class RpcConnection:
    """Sends calls, and returns their responses in any order that the test needs."""

    def __init__(self, socket):
        self.socket = socket
        self.notifications = []
        self._ids = itertools.count(1)
        self._responses = {}

    def send(self, method, **params):
        call_id = next(self._ids)
        self.socket.send(json.dumps({"jsonrpc": "2.0", "id": call_id, "method": method, "params": params}))
        return call_id

    def notify(self, method, **params):
        self.socket.send(json.dumps({"jsonrpc": "2.0", "method": method, "params": params}))

    def wait_for_response(self, call_id):
        while call_id not in self._responses:
            message = json.loads(self.socket.recv(timeout=90))
            if "method" in message:
                self.notifications.append(message)
            else:
                self._responses[message["id"]] = message
        return self._responses.pop(call_id)

    def request(self, method, **params):
        return self.wait_for_response(self.send(method, **params))


class Agent(RpcConnection):
    def __init__(self, socket, name):
        super().__init__(socket)
        self.request(
            "initialize", protocolVersion="2025-11-25", capabilities={}, clientInfo={"name": name, "version": "1"}
        )
        self.notify("notifications/initialized")

    def start_call(self, tool, /, **arguments):
        return self.send("tools/call", name=tool, arguments=arguments)

    def finish_call(self, call_id):
        return self.wait_for_response(call_id)["result"]["structuredContent"]

    def call(self, tool, /, **arguments):
        return self.finish_call(self.start_call(tool, **arguments))

    def call_for_text(self, tool, /, **arguments):
        return self.wait_for_response(self.start_call(tool, **arguments))["result"]["content"][0]["text"]

    def start_read(self, url, **arguments):
        return self.start_call("web_retrieve", urls=[url], **arguments)

    def finish_read(self, call_id):
        return self.finish_call(call_id)["pages"][0]

    def read_page(self, url, **arguments):
        return self.finish_read(self.start_read(url, **arguments))

    def list_tools(self):
        return {tool["name"]: tool for tool in self.request("tools/list")["result"]["tools"]}


class OwnerConnection(RpcConnection):
    def call(self, method, **params):
        response = self.request(method, **params)
        assert "error" not in response, response
        return response["result"]

    def list_requests(self):
        return self.call("state")["requests"]

    def respond(self, user_response, **options):
        """Respond to the first approval request, and return it."""
        request = wait_until(self.list_requests)[0]
        self.call("respond", id=request["id"], response=user_response, shown_count=len(request["urls"]), **options)
        return request


class Host:
    def __init__(self, home, config=NO_BROWSER + POLICY):
        self.home = Path(home)
        self.home.mkdir(parents=True, exist_ok=True)
        self.config_file = self.home / "config.toml"
        self.env = {**os.environ, "PAGEGATE_HOME": str(self.home), "BROWSER": "true"}
        self.configure(config)

    def configure(self, config):
        """Atomic, since a running host may read the file at any moment."""
        temporary_file = self.home / "config.tmp"
        temporary_file.write_text("port = 0\n" + config)
        temporary_file.replace(self.config_file)

    def run(self, *arguments, input="", **options):
        command = [PAGEGATE, *map(str, arguments)]
        return subprocess.run(
            command, env=self.env, input=input, capture_output=True, text=True, timeout=120, **options
        )

    def get_status(self):
        return json.loads(self.run("status", "--json").stdout)

    @property
    def pid(self):
        return json.loads((self.home / "host.json").read_text())["pid"]

    @property
    def port(self):
        return json.loads((self.home / "host.json").read_text())["port"]

    def read_token(self, name="token"):
        return (self.home / name).read_text().strip()

    def connect(self, path="/", token="token", **options):
        headers = {"Authorization": f"Bearer {self.read_token(token)}"}
        url = f"ws://127.0.0.1:{self.port}{path}"
        return connect(url, additional_headers=headers, max_size=None, max_queue=None, proxy=None, **options)

    @contextmanager
    def agent(self, name="test agent", query=""):
        with self.connect("/" + query) as socket:
            yield Agent(socket, name)

    @contextmanager
    def owner(self):
        with self.connect("/owner", "owner-token") as socket:
            yield OwnerConnection(socket)

    def read_activity(self):
        return [json.loads(line) for line in (self.home / "activity.jsonl").read_text().splitlines() if line]

    def __enter__(self):
        process = self.run("start")
        assert process.returncode == 0, process.stderr
        return self

    def __exit__(self, *_):
        self.run("stop")
