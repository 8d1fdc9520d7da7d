"""Time each feature through each interface, on small and large inputs, against a baseline in the same run.

Usage: python bench/run.py [--pages FILE.jsonl] [--count N]
"""

import argparse
import io
import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path
from statistics import median
from typing import NamedTuple

import httpx
import psutil
import pypdf
import trafilatura
from inputs import generate_page, generate_pdf, select_pages
from stdio_client import StdioClient

import pagegate
from pagegate.config.settings import TOOL_NAMES
from pagegate.workers.pool import IDLE_TIMEOUT_SECONDS

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))
from support.host import NO_BROWSER, PAGEGATE, POLICY, Host
from support.site import Response, Site

BRIDGE_COMMAND = [PAGEGATE, "mcp"]
FETCH_SERVER_COMMAND = [
    str(Path(sys.executable).with_name("mcp-server-fetch")),
    "--ignore-robots-txt",
    "--allow-private-ips",
]
_GET = "import httpx, io, sys; response = httpx.get(sys.argv[1], trust_env=False); "
BASELINE_SCRIPTS = frozendict(
    html=_GET + "import trafilatura; print(trafilatura.extract(response.text, output_format='markdown'))",
    pdf=_GET + "import pypdf; print([p.extract_text() for p in pypdf.PdfReader(io.BytesIO(response.content)).pages])",
    json=_GET + "print(response.json())",
    file="import sys, trafilatura; print(trafilatura.extract(open(sys.argv[1]).read(), output_format='markdown'))",
)
PROMPT = "What does the sensor record at night?"


class Feature(NamedTuple):
    tool: str
    arguments: dict
    cli_options: list[str]  # The equivalent of `arguments` for `pagegate get`.
    input_type: str = "html"
    has_baseline: bool = False


FEATURES = frozendict(
    {
        "Read": Feature("web_retrieve", {"use_cache": False}, ["--no-cache"], has_baseline=True),
        "Cached read": Feature("web_retrieve", {}, [], has_baseline=True),
        "Offset": Feature("fetch_urls", {"offset": 1000}, ["--offset", "1000"]),
        "Find": Feature("fetch_urls", {"find": "the"}, ["--find", "the", "--json"]),
        "Prompt": Feature("web_retrieve", {"prompt": PROMPT, "use_cache": False}, ["--prompt", PROMPT, "--no-cache"]),
        "Cached prompt": Feature("web_retrieve", {"prompt": PROMPT}, ["--prompt", PROMPT]),
        "PDF": Feature("web_retrieve", {"use_cache": False}, ["--no-cache"], "pdf", has_baseline=True),
    }
)


def measure_median_ms(function, inputs):
    durations = []
    for value in inputs:
        start = time.perf_counter()
        function(value)
        durations.append((time.perf_counter() - start) * 1000)
    return median(durations)


def measure_cell(function, baseline, inputs):
    """Return the table cell that compares `function` with `baseline`. Either may be None."""
    if function is None:
        return ""
    duration = measure_median_ms(function, inputs)
    if baseline is None:
        return f"{duration:.1f}"
    baseline_duration = measure_median_ms(baseline, inputs)
    return f"{duration:.1f} / {baseline_duration:.1f} = {baseline_duration / duration:.1f}x"


def print_row(*cells):
    print("| " + " | ".join(cells) + " |", flush=True)


def create_script_baseline(input_type):
    command = [sys.executable, "-c", BASELINE_SCRIPTS[input_type]]
    return lambda source: subprocess.run([*command, source], capture_output=True, check=True)


def convert_with_trafilatura(html):
    markdown = trafilatura.extract(html, output_format="markdown", include_links=True)
    assert markdown, "trafilatura returned no text for this page, so its time is not comparable"
    return markdown


def convert_with_pypdf(pdf):
    return [page.extract_text() for page in pypdf.PdfReader(io.BytesIO(pdf)).pages]


def get_cpu_seconds(processes):
    return sum(times.user + times.system for times in map(psutil.Process.cpu_times, processes))


def get_rss_megabytes(process):
    return round(process.memory_info().rss / 1e6)


class Benchmark:
    def __init__(self, host, agent):
        self.host, self.agent = host, agent
        self.client = pagegate.Client("bench")
        self.bridge = StdioClient(BRIDGE_COMMAND, host.env)
        self.fetch_server = StdioClient(FETCH_SERVER_COMMAND, host.env)
        http = httpx.Client(trust_env=False)
        self.in_process_baselines = {
            "html": lambda url: convert_with_trafilatura(http.get(url).text),
            "pdf": lambda url: convert_with_pypdf(http.get(url).content),
            "json": lambda url: http.get(url).json(),
        }

    def close(self):
        self.bridge.close()
        self.fetch_server.close()

    def warm_up(self, url):
        self.in_process_baselines["html"](url)
        self.agent.read_page(url)
        self.fetch_server.call("fetch", url=url)
        pagegate.extract("a")

    def run_cli(self, *arguments):
        self.host.run(*arguments).check_returncode()

    def measure_tool(self, label, urls, tool, build_arguments, build_cli_arguments, baseline_type):
        def create_tool_caller(client):
            def call_tool(url):
                result = client.call(tool, **build_arguments(url))
                assert "error" not in result.get("pages", [result])[0], result

            return call_tool

        def call_fetch_server(url):
            self.fetch_server.call("fetch", url=url, max_length=30_000)

        def call_cli(url):
            self.run_cli(*build_cli_arguments(url))

        in_process_baseline = self.in_process_baselines.get(baseline_type)
        script_baseline = create_script_baseline(baseline_type) if baseline_type else None
        print_row(
            label,
            measure_cell(create_tool_caller(self.agent), in_process_baseline, urls),
            measure_cell(create_tool_caller(self.client), in_process_baseline, urls),
            measure_cell(create_tool_caller(self.bridge), call_fetch_server if baseline_type == "html" else None, urls),
            measure_cell(call_cli if build_cli_arguments else None, script_baseline, urls),
        )

    def measure_feature(self, label, feature, urls):
        self.measure_tool(
            label,
            urls,
            feature.tool,
            lambda url: {"urls": url, **feature.arguments},
            lambda url: ["get", url, *feature.cli_options],
            feature.input_type if feature.has_baseline else None,
        )

    def measure_conversion(self, label, files):
        library_cell = measure_cell(
            lambda file: pagegate.extract(file.read_text()),
            lambda file: convert_with_trafilatura(file.read_text()),
            files,
        )
        cli_cell = measure_cell(lambda file: self.run_cli("convert", file), create_script_baseline("file"), files)
        print_row(label, "", library_cell, "", cli_cell)

    def measure_startup(self):
        def create_starter(command):
            return lambda _: StdioClient(command, self.host.env).close()

        cell = measure_cell(create_starter(BRIDGE_COMMAND), create_starter(FETCH_SERVER_COMMAND), range(5))
        print("\nMCP server start to tools/list, ms:", cell)

    def measure_idle_resources(self):
        time.sleep(IDLE_TIMEOUT_SECONDS + 20)  # Wait until the pool shrinks and keep-alive connections close.
        host_process = psutil.Process(self.host.pid)
        processes = [host_process, *host_process.children()]
        initial_cpu_seconds = get_cpu_seconds(processes)
        time.sleep(10)
        print(f"Idle CPU in 10 s: {get_cpu_seconds(processes) - initial_cpu_seconds:.2f} s")
        print("Idle host and workers, resident MB:", [get_rss_megabytes(process) for process in processes])
        print("Bridge, resident MB:", get_rss_megabytes(psutil.Process(self.bridge.process.pid)))


def measure_pages(benchmark, site, directory, size, pages):
    pdf = Response(generate_pdf(2 if size == "small" else 100), "application/pdf")
    urls_by_type = {
        "html": [site.add(f"/{size}/{index}", Response(html)) for index, html in enumerate(pages)],
        "pdf": [site.add(f"/{size}.pdf", pdf)] * 3,
    }
    for name, feature in FEATURES.items():
        benchmark.measure_feature(f"{name}, {size}", feature, urls_by_type[feature.input_type])
    uncached_urls = [
        site.add(f"/{size}/uncached{index}", Response(html, headers={"Cache-Control": "no-store"}))
        for index, html in enumerate(pages)
    ]
    for preset in ("fetch_webpage", "http_get_web_page_as_markdown"):
        benchmark.measure_tool(f"{preset}, {size}", uncached_urls, preset, lambda url: {"url": url}, None, "html")
    files = [directory / f"{size}{index}.html" for index in range(len(pages))]
    for file, html in zip(files, pages, strict=True):
        file.write_text(html)
    benchmark.measure_conversion(f"Convert, {size}", files)


def measure_search(benchmark, site, call_count):
    results = [
        {"url": f"https://r.example/{index}", "title": "Tides", "content": "Twice a day. " * 20} for index in range(20)
    ]
    urls = [site.add("/search", Response(json.dumps({"results": results})))] * call_count
    benchmark.measure_tool(
        "Search", urls, "web_search", lambda _: {"query": "tide"}, lambda _: ["search", "tide"], "json"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pages", type=Path, help="JSON Lines with an `html` field; default: generated pages")
    parser.add_argument("--count", type=int, default=9, help="number of pages of each size")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as home, Site() as site:
        os.environ["PAGEGATE_HOME"] = home
        config = f'tools = {list(TOOL_NAMES)}\n{NO_BROWSER}{POLICY}[search]\nsearxng_url = "{site.base}"'
        with Host(home, config) as host, host.agent() as agent, closing(Benchmark(host, agent)) as benchmark:
            benchmark.warm_up(site.add("/warm-up", Response(generate_page(10))))
            print_row("Median ms: Pagegate / baseline", "WebSocket", "Library", "MCP", "Command line")
            print_row(*["---"] * 5)
            for size, pages in select_pages(options.pages, options.count).items():
                measure_pages(benchmark, site, Path(home), size, pages)
            measure_search(benchmark, site, options.count)
            benchmark.measure_startup()
            benchmark.measure_idle_resources()


if __name__ == "__main__":
    main()
