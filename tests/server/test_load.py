"""Many concurrent agents, whose reads include slow, truncated and very large pages."""

import asyncio
import random
import time
from typing import NamedTuple

import psutil
import pytest

import pagegate
from support.host import NO_BROWSER, POLICY
from support.site import FILLER_HTML, Response, make_article, make_redirect

AGENT_COUNT, ROUND_COUNT, READS_PER_ROUND = 100, 4, 25


class RouteSpec(NamedTuple):
    weight: float
    expected_code: str | None = None


ROUTES = frozendict(
    uncached=RouteSpec(400),
    cached=RouteSpec(400),
    redirect=RouteSpec(80),
    slow=RouteSpec(20),
    large=RouteSpec(0.5),
    missing=RouteSpec(40, "http_status"),
    truncated=RouteSpec(40, "network"),
    oversized=RouteSpec(20, "too_large"),
)


def add_routes(site):
    def echo_query(handler, filler_count=0):
        body = make_article(f"marker {handler.path.partition('?')[2]} end").body + FILLER_HTML * filler_count
        return Response(body, headers={"Cache-Control": "no-store"} if "uncached" in handler.path else {})

    def make_incomplete_route(content_length, body=""):
        def write_response(handler):
            handler.wfile.write(f"HTTP/1.1 200 OK\r\nContent-Length: {content_length}\r\n\r\n{body}".encode())

        return write_response

    site.routes |= {
        "/uncached": echo_query,
        "/cached": echo_query,
        "/redirect": lambda handler: make_redirect(handler.path.replace("redirect", "uncached")),
        "/slow": lambda handler: time.sleep(0.3) or echo_query(handler),
        "/large": lambda handler: echo_query(handler, 15_000),
        "/truncated": make_incomplete_route(99, "half"),
        "/oversized": make_incomplete_route(999_999_999),
    }


async def run_agent(name, sites):
    """Assert that each response belongs to its request."""
    rng = random.Random(name)
    routes = rng.choices(list(ROUTES), [spec.weight for spec in ROUTES.values()], k=READS_PER_ROUND)
    async with pagegate.AsyncClient(name) as client:
        for index, route in enumerate(routes):
            marker = f"p{rng.randrange(20)}" if route == "cached" else f"{name}n{index}"
            url = f"{rng.choice(sites).base}/{route}?{marker}"
            [page] = (await client.web_retrieve(url, full_page=True))["pages"]
            assert (page["url"], page.get("code")) == (url, ROUTES[route].expected_code)
            assert "code" in page or f"marker {marker} end" in page["content"]


@pytest.mark.slow
@pytest.mark.timeout(600)
def test_host_serves_sustained_load_with_bounded_resources(unstarted_host, make_site, monkeypatch):
    monkeypatch.setenv("PAGEGATE_HOME", str(unstarted_host.home))
    unstarted_host.configure("timeout = 120\n" + NO_BROWSER + POLICY)
    sites = [make_site() for _ in range(3)]
    for site in sites:
        add_routes(site)

    async def run_round(round_index):
        await asyncio.gather(*(run_agent(f"r{round_index}a{index}", sites) for index in range(AGENT_COUNT)))

    rss_megabytes, descriptor_counts = [], []
    with unstarted_host:
        process = psutil.Process(unstarted_host.pid)
        for round_index in range(ROUND_COUNT):
            asyncio.run(run_round(round_index))
            rss_megabytes.append(process.memory_info().rss >> 20)
            descriptor_counts.append(process.num_fds())
    assert rss_megabytes[-1] - rss_megabytes[1] < 30, rss_megabytes
    assert max(descriptor_counts) < 100, descriptor_counts
