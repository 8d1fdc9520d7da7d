"""Measure reads through the extension: the signed-in fast path, and what a long run of renders leaves behind.

Usage: python bench/browser.py [chromium|firefox] [--renders N]
"""

import argparse
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import psutil

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

from support.browsers import Chromium, Firefox
from support.host import POLICY, Host
from support.pages import ExtensionReader, make_script_page
from support.site import Site, make_article

RUN_COUNT = 15
WARM_UP_COUNT = 20
IDLE_SECONDS = 20  # Lets the browser end its unused processes before memory is read.

# Runs in Firefox's own window: what about:memory does on "Minimize memory usage", and then on "Measure".
MEASURE_AFTER_GC = """new Promise((done) => {
  const manager = Cc["@mozilla.org/memory-reporter-manager;1"].getService(Ci.nsIMemoryReporterManager);
  const bytes = {allocated: 0, resident: 0};
  const count = (process, path, kind, units, amount) => {
    if (!process.startsWith("extension")) return;
    if (path.startsWith("explicit/")) bytes.allocated += amount;
    if (path === "resident-unique") bytes.resident = amount;
  };
  Services.obs.notifyObservers(null, "child-mmu-request");
  const measure = () => manager.getReports(count, null, () => done(bytes), null, false);
  manager.minimizeMemoryUsage(() => setTimeout(measure, 4000));
})"""


def measure_median_ms(reader, url, **options):
    durations = []
    for _ in range(RUN_COUNT):
        start = time.perf_counter()
        reader.read_text(url, **options)
        durations.append(1000 * (time.perf_counter() - start))
        time.sleep(0.7)  # Excludes the cleanup of the previous tab.
    return median(durations)


def measure_memory_mb(browser):
    """Proportional set sizes, which count shared pages once."""
    time.sleep(IDLE_SECONDS)
    root = psutil.Process(browser.process.pid)
    sizes = {"browser": 0, "relay": 0, "host": psutil.Process(browser.host.pid).memory_full_info().pss}
    for process in [root, *root.children(recursive=True)]:
        if process.status() != psutil.STATUS_ZOMBIE:
            sizes["relay" if "pagegate.client.relay" in process.cmdline() else "browser"] += (
                process.memory_full_info().pss
            )
    return {name: round(size / 1e6) for name, size in sizes.items()}


def measure_extension_memory_mb(firefox):
    """The extension's process. Firefox collects late, so without this its size is misleading."""
    return {name: round(size / 1e6, 1) for name, size in firefox.get_chrome_window().evaluate(MEASURE_AFTER_GC).items()}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("browser", nargs="?", choices=["chromium", "firefox"], default="chromium")
    parser.add_argument("--renders", type=int, default=200)
    options = parser.parse_args()
    browser_class = Firefox if options.browser == "firefox" else Chromium

    with (
        tempfile.TemporaryDirectory() as home,
        Host(home, POLICY) as host,
        browser_class(host) as browser,
        Site() as site,
        host.agent() as agent,
    ):
        reader, static_url = ExtensionReader(agent), site.add("/static", make_article("Your berth"))
        call_id = reader.start_read(static_url, signed_in=True)
        browser.respond("always")
        reader.finish_read(call_id)
        fetch_ms = measure_median_ms(reader, static_url, signed_in=True, render_js=False)
        tab_ms = measure_median_ms(reader, static_url, signed_in=True)
        print(f"signed in: {fetch_ms:.0f} ms with no tab, {tab_ms:.0f} ms in a tab, {tab_ms / fetch_ms:.1f}x")
        script_url = site.add("/built", make_script_page("show('Spring tide. '.repeat(40))", filled=False))
        print(f"anonymous render: {measure_median_ms(reader, script_url):.0f} ms")

        render_count, user_tab_count = 0, len(browser.list_tabs())
        for count in (WARM_UP_COUNT, options.renders, options.renders):
            for index in range(render_count, render_count := render_count + count):
                assert "Spring tide" in reader.read_text(f"{script_url}?{index}")
            memory = measure_memory_mb(browser)
            leaked_count = (
                len(browser.list_tabs() + browser.list_incognito_tabs())
                - user_tab_count
                + len(browser.list_read_resources())
                + len(browser.list_history())
            )
            print(f"after {render_count} renders: {leaked_count} tabs, rules or visits left; MB {memory}")
            if browser_class is Firefox:
                print(f"  the extension after garbage collection: MB {measure_extension_memory_mb(browser)}")


if __name__ == "__main__":
    main()
