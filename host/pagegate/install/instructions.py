"""The text of the setup steps that the user must do by hand. No I/O."""

import json
import shlex
import subprocess
from collections.abc import Collection
from pathlib import Path
from textwrap import indent
from typing import NamedTuple

from pagegate.install.browsers import Browser
from pagegate.install.platform import Platform

ALLOW_INCOGNITO_STEP = 'Open chrome://extensions, press Details under Pagegate and switch on "Allow in Incognito".'
INCOGNITO_EXPLANATION = (
    "Anonymous pages then render in a minimized incognito window of your running browser,\n"
    "which is faster and is not refused as a headless browser. Otherwise they render in a\n"
    "headless instance of the browser program. Signed-in reads do not need this."
)


class IncognitoBlocker(NamedTuple):
    """Why a browser cannot render anonymous pages in an incognito window."""

    cause: str
    remedy: str


# Keyed by `incognito_blocker` in the host's list of browsers.
INCOGNITO_BLOCKERS = frozendict(
    not_allowed=IncognitoBlocker('"Allow in Incognito" is off', ALLOW_INCOGNITO_STEP),
    proxy_controlled=IncognitoBlocker(
        "a policy or another extension controls the proxy",
        "Disable that extension in chrome://extensions, or have the proxy policy in chrome://policy removed.",
    ),
    user_window=IncognitoBlocker("you have an incognito window open", "Close your incognito windows."),
)


def list_load_steps(browsers: Collection[Browser], extension_dir: Path) -> list[str]:
    """Return the steps that load the unpacked extension, for each browser family in `browsers`."""
    steps = []
    if chromium_names := dict.fromkeys(browser.name for browser in browsers if browser.family == "chromium"):
        steps.append(
            f"In {' or '.join(chromium_names)}: open chrome://extensions, switch on Developer mode, "
            f"press Load unpacked and choose\n  {extension_dir}"
        )
    if any(browser.family == "firefox" for browser in browsers):
        steps.append(
            "In Firefox (until it closes): open about:debugging#/runtime/this-firefox, "
            f"press Load Temporary Add-on and choose\n  {extension_dir / 'manifest.json'}"
        )
    return steps


def list_incognito_steps(browsers: Collection[Browser]) -> list[str]:
    """Return the step that allows incognito rendering, or no step if `browsers` has no Chromium-family browser."""
    names = dict.fromkeys(browser.name for browser in browsers if browser.family == "chromium")
    heading = f"Allow incognito rendering in {' or '.join(names)} (recommended)."
    return [f"{heading}\n{ALLOW_INCOGNITO_STEP}\n{INCOGNITO_EXPLANATION}"] if names else []


def format_mcp_configs(platform: Platform, pagegate_command: list[str]) -> str:
    """`pagegate_command` must start with an absolute path, because desktop programs lack the shell's PATH."""
    command, variables = [*pagegate_command, "mcp"], platform.get_directory_overrides()
    server = {"command": command[0], "args": command[1:]} | ({"env": variables} if variables else {})
    join = subprocess.list2cmdline if platform.system == "windows" else shlex.join
    env_options = [argument for name, value in variables.items() for argument in ("--env", f"{name}={value}")]
    configs = {
        "Claude Code": join(["claude", "mcp", "add", "pagegate", "--scope", "user", *env_options, "--", *command]),
        "Codex": join(["codex", "mcp", "add", "pagegate", *env_options, "--", *command]),
        "VS Code, in mcp.json": json.dumps({"servers": {"pagegate": server}}),
        "Claude Desktop, Cursor and most others": json.dumps({"mcpServers": {"pagegate": server}}),
    }
    return "\n".join(f"{client}:\n{indent(config, '  ')}" for client, config in configs.items())
