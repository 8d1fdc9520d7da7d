"""Small React, Vue and Lit applications, bundled from npm packages on first use."""

import json
import subprocess
import tempfile
from functools import cache
from pathlib import Path

from support.pages import delay_response
from support.site import Response

PROJECT_DIR = Path(__file__).resolve().parents[2]
ENTRY_POINTS = {"React": "react.jsx", "Vue": "vue.js", "Lit": "lit.js"}
DELAY_SECONDS = 0.2
NOTICE = "The harbour office posts new water levels every morning for the week ahead. " * 4
ROWS = [f"High water on day {day} stands at {day + 3} metres." for day in range(1, 8)]


@cache
def _build_bundles():
    esbuild = PROJECT_DIR / "node_modules" / ".bin" / "esbuild"
    if not esbuild.exists():
        subprocess.run(["npm", "ci", "--no-audit", "--no-fund"], cwd=PROJECT_DIR, check=True)
    with tempfile.TemporaryDirectory() as output_dir:
        options = ["--bundle", "--minify", "--splitting", "--format=esm", "--jsx=automatic"]
        command = [esbuild, *ENTRY_POINTS.values(), *options, f"--outdir={output_dir}"]
        subprocess.run(command, cwd=Path(__file__).with_suffix(""), check=True)
        return {path.name: path.read_bytes() for path in Path(output_dir).iterdir()}


def serve_app(site, framework):
    """Return the URL of a page that shows "Tides by <framework>", NOTICE and ROWS once its scripts have run."""
    for name, code in _build_bundles().items():
        site.add(f"/{name}", delay_response(Response(code, "text/javascript"), DELAY_SECONDS))
    data = json.dumps({"notice": NOTICE, "rows": ROWS})
    site.add("/tides.json", delay_response(Response(data, "application/json"), DELAY_SECONDS))
    script = Path(ENTRY_POINTS[framework]).stem
    shell = f'<!doctype html><title>Tides</title><div id="app"></div><script type="module" src="/{script}.js"></script>'
    return site.add(f"/{script}", Response(shell))
