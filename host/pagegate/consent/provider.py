"""The effective rules of each tool: the config, the timed grants and the host's own ports."""

import asyncio
from dataclasses import replace

from pagegate.config import editor
from pagegate.config.loader import ConfigFile
from pagegate.config.settings import RenderingMode, Settings, ToolName, get_list_name
from pagegate.consent.grants import GrantStore
from pagegate.core.errors import Failure, SetupError
from pagegate.core.urls import Url
from pagegate.policy.rules import Decision, Rules, evaluate_url


class PolicyProvider:
    def __init__(self, config: ConfigFile, grants: GrantStore) -> None:
        self.config = config
        self.own_ports: set[int] = set()  # Every port that the host listens on. No read may reach one.
        self._grants = grants
        self._cached_rules: dict[ToolName, tuple[Settings, Rules]] = {}
        self._edit_lock = asyncio.Lock()  # Keeps edits in order. The file lock is unfair, and has a timeout.

    def get_settings(self) -> Settings:
        """Raise `host_denied` if the config is invalid: the last valid one may lack a denial that was just added."""
        try:
            return self.config.load()
        except SetupError as error:
            message = f"All reads are refused while Pagegate's config is invalid. {error}"
            raise Failure("host_denied", message, "Pass this message on to the user.") from None

    def get_rendering_mode(self) -> RenderingMode:
        return self._grants.state.js_rendering_mode or self.config.get_last_valid().js_rendering_mode

    def get_rules(self, tool: ToolName) -> Rules:
        """Cached, since every decision calls it. Settings are compared by identity because their lists can be long."""
        settings, granted = self.get_settings(), self._grants.get_granted_hosts(get_list_name(tool))
        source, rules = self._cached_rules.get(tool, (None, None))
        if not (rules and source is settings and rules.granted_hosts == granted and rules.own_ports == self.own_ports):
            rules = replace(settings.rules[tool], granted_hosts=granted, own_ports=frozenset(self.own_ports))
            self._cached_rules[tool] = settings, rules
        return rules

    async def add_rule(self, rule: editor.HostRule) -> None:
        """Write in a thread, since rewriting a long list takes seconds."""
        async with self._edit_lock:
            await asyncio.to_thread(editor.add_rule, self.config.path, rule)

    async def remove_rule(self, rule: editor.HostRule) -> None:
        async with self._edit_lock:
            await asyncio.to_thread(editor.remove_rule, self.config.path, rule)

    def decide(self, url: Url, rules: Rules, address: str | None = None) -> Decision:
        """`evaluate_url`, except that everything is denied while the user has paused Pagegate."""
        if self._grants.state.paused:
            return Decision("deny", "paused", "user_denied", "The user has paused Pagegate.")
        return evaluate_url(url, rules, address)
