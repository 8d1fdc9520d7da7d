"""`pagegate.Client` and `pagegate.AsyncClient`, connected to a real host."""

import asyncio
import json
import os
import signal
import threading

import pytest
from websockets.sync.server import serve

import pagegate
from support.host import wait_until
from support.site import make_article

DEFAULT_TOOLS = ["web_retrieve", "fetch_urls", "web_search"]


@pytest.fixture
def running_host(host, monkeypatch):
    monkeypatch.setenv("PAGEGATE_HOME", str(host.home))
    return host


@pytest.fixture
def stopped_host(unstarted_host, monkeypatch):
    monkeypatch.setenv("PAGEGATE_HOME", str(unstarted_host.home))
    return unstarted_host


class BlockingAdapter:
    """Gives `AsyncClient` the interface of `Client`, so that one test covers both."""

    def __init__(self, runner, async_client):
        self._runner = runner
        self._async_client = async_client

    def __getattr__(self, name):
        return lambda *args, **kwargs: self._runner.run(getattr(self._async_client, name)(*args, **kwargs))


@pytest.fixture(params=["sync", "async"])
def client(request):
    with asyncio.Runner() as runner:
        client = pagegate.Client() if request.param == "sync" else BlockingAdapter(runner, pagegate.AsyncClient())
        yield client
        client.close()


def test_client_restarts_crashed_host(stopped_host, client, site):
    url = site.add("/", make_article("High water"))
    assert [tool["name"] for tool in client.tools()] == DEFAULT_TOOLS
    assert "High water" in client.web_retrieve(url)["pages"][0]["content"]
    os.kill(stopped_host.pid, signal.SIGKILL)
    assert client.fetch_urls([url], find="high water")["pages"][0]["matches"] == [9]
    assert [tool["name"] for tool in client.tools()] == DEFAULT_TOOLS


def test_call_interrupted_by_stop_is_not_retried(stopped_host, client, site):
    def stop_host(_handler):
        stopped_host.run("stop")

    client.tools()
    with pytest.raises(pagegate.Failure, match="stopped"):
        client.web_retrieve(site.add("/", stop_host))
    assert len(site.requests) == 1


def test_host_startup_error_raises_setup_error(stopped_host, client):
    stopped_host.configure("timout = 3")
    with pytest.raises(pagegate.SetupError, match="timout"):
        client.tools()


def test_failed_page_is_returned_as_data(running_host, client, site):
    assert client.web_retrieve(site.base + "/missing")["pages"][0]["code"] == "http_status"


def test_failed_call_raises_failure(running_host, client, site):
    with pytest.raises(pagegate.Failure, match="max_chars") as error_info:
        client.web_retrieve(site.base, max_chars=0)
    assert error_info.value.code == "invalid_arguments"


def test_client_opens_one_connection(tmp_path, monkeypatch, client):
    connections = []

    def serve_empty_tool_list(socket):
        connections.append(socket)
        for message in map(json.loads, socket):
            if message["method"] == "tools/list":
                socket.send(json.dumps({"id": message["id"], "result": {"tools": []}}))

    monkeypatch.setenv("PAGEGATE_HOME", str(tmp_path))
    with serve(serve_empty_tool_list, "127.0.0.1", 0) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        (tmp_path / "host.json").write_text(json.dumps({"pid": os.getpid(), "port": server.socket.getsockname()[1]}))
        (tmp_path / "token").write_text("token")
        assert client.tools() == client.tools() == []
        client.close()
    assert len(connections) == 1


def test_async_calls_run_concurrently(running_host, site):
    barrier = threading.Barrier(2, timeout=30)

    def wait_for_other_request(handler):
        barrier.wait()
        return make_article(f"page {handler.path.removeprefix('/')}")

    async def main():
        async with pagegate.AsyncClient() as client:
            urls = [site.add(f"/{index}", wait_for_other_request) for index in range(2)]
            return await asyncio.gather(*map(client.web_retrieve, urls))

    for index, result in enumerate(asyncio.run(main())):
        assert f"page {index}" in result["pages"][0]["content"]


def test_cancelled_async_call_aborts_http_request(running_host, site):
    disconnected = threading.Event()

    def wait_for_disconnect(handler):
        handler.rfile.read(1)
        disconnected.set()

    async def main():
        async with pagegate.AsyncClient() as client:
            call_task = asyncio.create_task(client.web_retrieve(site.add("/", wait_for_disconnect)))
            await asyncio.to_thread(wait_until, lambda: site.requests)
            call_task.cancel()
            assert await asyncio.to_thread(disconnected.wait, 20)

    asyncio.run(main())
