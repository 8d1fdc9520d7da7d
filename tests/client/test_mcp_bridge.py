"""`pagegate mcp`, driven by the official MCP clients."""

import asyncio
import json
import os
import signal
import subprocess
from pathlib import Path

import mcp
import pytest

from support.host import PAGEGATE
from support.site import make_article

DEFAULT_TOOLS = ["web_retrieve", "fetch_urls", "web_search"]
each_protocol_version = pytest.mark.parametrize(("mode", "version"), [("legacy", "2025-11-25"), ("auto", "2026-07-28")])


def create_client(host, **options):
    return mcp.Client(mcp.StdioServerParameters(command=PAGEGATE, args=["mcp"], env=host.env), **options)


@each_protocol_version
def test_python_sdk_clients_share_host_across_restarts(unstarted_host, site, mode, version):
    url = site.add("/", make_article("High water"))
    options = {"mode": mode, "client_info": mcp.types.Implementation(name="official", version="1")}

    async def assert_page_is_read(client):
        result = await client.call_tool("web_retrieve", {"urls": [url]})
        assert (result.is_error, result.structured_content) == (False, None)
        assert "High water" in result.content[0].text

    async def main():
        async with (
            create_client(unstarted_host, **options) as first,
            create_client(unstarted_host, **options) as second,
        ):
            assert first.protocol_version == version
            assert [tool.name for tool in (await first.list_tools()).tools] == DEFAULT_TOOLS
            await asyncio.gather(assert_page_is_read(first), assert_page_is_read(second))
            os.kill(unstarted_host.pid, signal.SIGKILL)
            await asyncio.gather(assert_page_is_read(first), assert_page_is_read(second))
            unstarted_host.run("stop")
            await asyncio.gather(assert_page_is_read(first), assert_page_is_read(second))
            assert (await first.call_tool("web_retrieve", {})).is_error

    asyncio.run(main())
    assert {entry["agent"] for entry in unstarted_host.read_activity()} == {"official"}


@each_protocol_version
def test_typescript_sdk_client_reads_across_restart(unstarted_host, site, mode, version):
    url = site.add("/", make_article("High water"))
    command = ["node", Path(__file__).with_name("mcp_client.mjs"), PAGEGATE, mode, url]
    process = subprocess.run(command, env=unstarted_host.env, capture_output=True, text=True, timeout=120)
    assert process.returncode == 0, process.stderr
    output = json.loads(process.stdout)
    assert (output["version"], output["tools"], len(output["results"])) == (version, DEFAULT_TOOLS, 2)
    for result in output["results"]:
        assert "High water" in result["content"][0]["text"]
        assert "structuredContent" not in result


def test_pending_call_is_retried_after_host_crash(unstarted_host, site):
    def kill_host_on_first_request(_handler):
        return os.kill(unstarted_host.pid, signal.SIGKILL) if len(site.requests) == 1 else make_article("retried")

    async def main():
        async with create_client(unstarted_host) as client:
            return await client.call_tool("web_retrieve", {"urls": site.add("/", kill_host_on_first_request)})

    assert "retried" in asyncio.run(main()).content[0].text


def test_host_startup_error_is_returned_as_error_response(unstarted_host):
    unstarted_host.configure("timout = 3")
    request = {"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": {}}
    response = json.loads(unstarted_host.run("mcp", input=json.dumps(request) + "\n").stdout)
    assert response["id"] == 1
    assert "Did you mean timeout?" in response["error"]["message"]
