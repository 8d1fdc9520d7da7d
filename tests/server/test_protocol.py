"""MCP over the WebSocket: tool lists, malformed frames, concurrency, cancellation and progress."""

import json
import threading

import pytest
from websockets.exceptions import ConnectionClosed

from pagegate.tools.registry import MAX_CALLS_PER_CONNECTION
from support.host import NO_BROWSER, POLICY, wait_until
from support.site import make_article


@pytest.mark.parametrize(
    ("config", "query", "expected_tools"),
    [
        ("", "", ["web_retrieve", "fetch_urls", "web_search"]),
        ("", "?role=subagent", ["fetch_urls", "web_search"]),
        ("", "?tools=web_search,fetch_url", ["web_search"]),
        ("", "?tools=", []),
        ('target_agents = "subagent"', "", ["fetch_urls", "web_search"]),
        ('target_agents = "subagent"', "?role=subagent&tools=web_retrieve", ["web_retrieve"]),
        ('target_agents = "all"', "?role=subagent", ["web_retrieve", "fetch_urls", "web_search"]),
        ('tools = ["fetch_url"]', "", ["fetch_url"]),
        ("enabled = false", "", []),
    ],
)
def test_only_listed_tools_can_be_called(host, site, config, query, expected_tools):
    host.configure(f"{config}\n{NO_BROWSER}{POLICY}")
    with host.agent(query=query) as agent:
        assert list(agent.list_tools()) == expected_tools
        result = agent.call("web_retrieve", urls=site.add("/", make_article("a")))
    assert result.get("code") == (None if "web_retrieve" in expected_tools else "invalid_arguments")
    assert len(site.requests) == ("web_retrieve" in expected_tools)


@pytest.mark.parametrize(
    ("mode", "expected"), [("auto", "no default"), ("default", True), ("optional", False), ("disabled", "absent")]
)
def test_render_js_schema_reflects_rendering_mode(agent, owner, mode, expected):
    owner.call("configure", js_rendering_mode=mode)
    tools = agent.list_tools()
    for name in ("web_retrieve", "fetch_urls"):
        schema = tools[name]["inputSchema"]["properties"].get("render_js", {"default": "absent"})
        assert schema.get("default", "no default") == expected


@pytest.mark.parametrize("mode", ["auto", "default", "optional", "disabled"])
def test_tool_list_is_under_3000_characters(agent, owner, mode):
    owner.call("configure", js_rendering_mode=mode)
    assert len(json.dumps(list(agent.list_tools().values()))) < 3000


@pytest.mark.parametrize(
    "frame",
    [
        "",
        "{",
        "[]",
        "3",
        "{}",
        b"\xff\xfe",
        "[" * 100_000,
        '{"jsonrpc": "2.0", "id": 900, "method": "nothing"}',
        '{"jsonrpc": "2.0", "id": {}, "method": "tools/list"}',
        '{"id": 900, "method": "tools/list"}',
        '{"jsonrpc": "2.0", "id": null, "method": "tools/list"}',
        '{"jsonrpc": "2.0", "id": 1.5, "method": "tools/list"}',
        '{"jsonrpc": "2.0", "id": "\\ud800", "method": "tools/list"}',
        '{"jsonrpc": "2.0", "id": 900, "method": ""}',
        '{"jsonrpc": "2.0", "id": 900}',
        '{"jsonrpc": "2.0", "id": 900, "method": "tools/call", "params": {"name": 1}}',
        '{"jsonrpc": "2.0", "id": 900, "method": "tools/call", "params": {"name": "web_search", "arguments": []}}',
        '{"jsonrpc": "2.0", "id": 900, "method": "tools/call", "params": {"name": "\\ud800"}}',
    ],
    ids=lambda frame: ascii(frame[:70]),
)
def test_malformed_frame_gets_error_without_closing_connection(agent, frame):
    agent.socket.send(frame)
    assert json.loads(agent.socket.recv(timeout=30))["error"]["code"] < 0
    assert agent.list_tools()


@pytest.mark.parametrize(
    "fields",
    [{"method": "notifications/initialized", "id": None}, {"method": "notifications/x", "params": 1}, {"result": 1}],
)
def test_invalid_non_request_gets_no_response(agent, fields):
    agent.socket.send(json.dumps({"jsonrpc": "2.0", **fields}))
    agent.socket.send(json.dumps({"jsonrpc": "2.0", "id": "next", "method": "ping"}))
    assert json.loads(agent.socket.recv(timeout=30)) == {"jsonrpc": "2.0", "id": "next", "result": {}}


def test_oversized_frame_closes_only_its_connection(host, agent):
    with host.agent() as other_agent, pytest.raises(ConnectionClosed, match="1009"):
        other_agent.call("web_search", query="a" * 2**20)
    assert agent.list_tools()


def test_calls_on_one_connection_run_concurrently_up_to_limit(agent, site):
    released = threading.Event()
    slow_url = site.add("/slow", lambda _: released.wait(60) and make_article("slow"))
    request_ids = [agent.start_read(slow_url)]
    assert "fast" in agent.read_page(site.add("/fast", make_article("fast")))["content"]
    request_ids += [agent.start_read(slow_url) for _ in range(MAX_CALLS_PER_CONNECTION - 1)]
    assert agent.call("web_retrieve", urls=slow_url)["code"] == "busy"
    released.set()
    assert all("slow" in agent.finish_read(request_id)["content"] for request_id in request_ids)


@pytest.mark.parametrize("action", ["cancel", "disconnect"])
def test_abandoned_call_aborts_http_request(agent, site, action):
    disconnected = threading.Event()

    def wait_for_disconnect(handler):
        handler.rfile.read(1)
        disconnected.set()

    request_id = agent.start_read(site.add("/", wait_for_disconnect))
    wait_until(lambda: site.requests)
    if action == "cancel":
        agent.notify("notifications/cancelled", requestId=request_id)
        assert agent.list_tools()
    else:
        agent.socket.close()
    assert disconnected.wait(20)


def test_pending_approval_sends_progress_notification(agent, owner, unlisted_site):
    request_id = agent.send(
        "tools/call", name="web_retrieve", arguments={"urls": unlisted_site.base}, _meta={"progressToken": "p"}
    )
    owner.respond("deny")
    agent.wait_for_response(request_id)
    messages = [notification["params"]["message"] for notification in agent.notifications]
    assert messages == ["Waiting for the user to approve 127.0.0.2"]
