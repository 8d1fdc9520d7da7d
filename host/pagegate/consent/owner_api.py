"""The methods of the confirmation page and the terminal. An agent's connection cannot call them."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any, Literal

from pydantic import ValidationError, validate_call

from pagegate.config.editor import HostRule, ListKey
from pagegate.config.settings import ToolName, get_list_name
from pagegate.consent.activity import get_reason
from pagegate.consent.approvals import ApprovalRequest, UserResponse
from pagegate.consent.services import ConsentServices
from pagegate.core.errors import Failure, SetupError
from pagegate.policy.addresses import parse_address
from pagegate.policy.hosts import is_public_suffix, parse_local_host
from pagegate.version import __version__

type Interface = Literal["extension", "page", "terminal"]
type Notify = Callable[[str, dict[str, Any]], Awaitable[None]]

MIN_PUSH_INTERVAL_SECONDS = 0.25
POLL_INTERVAL_SECONDS = 2  # For changes that send no notification, such as an edit to the config.
MAX_GRANTS_SHOWN = 2000  # The state must fit in one native message.
SETTING_NAMES = frozenset({"js_rendering_mode", "browser", "paused"})


class OwnerApi:
    def __init__(self, consent: ConsentServices, list_browsers: Callable[[], list[dict[str, Any]]]) -> None:
        self.watchers: list[Interface] = []
        self._policy = consent.policy
        self._config = consent.policy.config
        self._grants = consent.grants
        self._approvals = consent.approvals
        self._activity = consent.activity
        self._notifier = consent.notifier
        self._list_browsers = list_browsers

    async def handle_call(self, interface: Interface, method: str, params: dict[str, Any]) -> Any:
        if method == "state":
            return self.get_state()
        # Shielded: if the page closes right after its call, the change must still be applied and announced.
        await asyncio.shield(self._apply_change(interface, method, params))
        return None

    async def _apply_change(self, interface: Interface, method: str, params: dict[str, Any]) -> None:
        handlers: dict[str, Callable[..., Awaitable[None]]] = {
            "respond": lambda **params: self._respond(interface, **params),
            "deny_all": lambda: self._approvals.deny_all(interface),
            "revoke": self._revoke,
            "allow_local": self._allow_local,
            "configure": self._configure,
        }
        if method not in handlers:
            raise Failure("invalid_arguments", f"There is no method {method!r}.")
        try:
            await handlers[method](**params)
        except (ValidationError, ValueError, TypeError) as error:
            raise Failure("invalid_arguments", f"Invalid parameters for {method}: {error}") from None
        self._approvals.prune()
        self._notifier.notify()

    async def watch_state(self, interface: Interface, notify: Notify) -> None:
        """Send the state now and after every change, until cancelled."""
        self.watchers.append(interface)
        try:
            with self._notifier.subscribe() as changed:
                while True:
                    changed.clear()
                    polled_state = self._poll_state()
                    await notify("state", self.get_state())
                    await asyncio.sleep(MIN_PUSH_INTERVAL_SECONDS)
                    while not changed.is_set() and self._poll_state() == polled_state:
                        with suppress(TimeoutError):
                            await asyncio.wait_for(changed.wait(), POLL_INTERVAL_SECONDS)
        finally:
            self.watchers.remove(interface)
            self._notifier.notify()

    def get_state(self) -> dict[str, Any]:
        config_error, settings = self._get_config_error(), self._config.get_last_valid()
        grants = self._grants.list_with_rules(settings)
        entries = reversed(self._activity.recent_entries)
        return {
            "version": __version__,
            "requests": [_serialize_request(request) for request in self._approvals.requests.values()],
            "grants": grants[:MAX_GRANTS_SHOWN],
            "omitted_grant_count": len(grants[MAX_GRANTS_SHOWN:]),
            "activity": [entry | {"reason": get_reason(entry["by"])} for entry in entries],
            "browsers": self._list_browsers(),
            "settings": self._grants.state.model_dump(include=set(SETTING_NAMES)),
            "config": {"path": str(self._config.path), "error": config_error, "mode": settings.js_rendering_mode},
        }

    def get_status(self) -> dict[str, Any]:
        return {
            "version": __version__,
            "browsers": self._list_browsers(),
            "waiting_prompts": len(self._approvals.requests),
            "paused": self._grants.state.paused,
        }

    def _get_config_error(self) -> str | None:
        try:
            self._config.load()
        except SetupError as error:
            return str(error)
        return None

    def _poll_state(self) -> object:
        """The parts of the state that change with no notification, in a form that is cheap to compare."""
        late_flags = [request.is_late for request in self._approvals.requests.values()]
        return self._get_config_error(), self._config.get_last_valid(), self._grants.list_grants(), late_flags

    @validate_call
    async def _respond(
        self, interface: Interface, /, id: str, response: UserResponse, shown_count: int, all_tools: bool = False
    ) -> None:
        identity = self._approvals.get_request(id).first_access.identity
        if identity != "anonymous" and interface != "extension" and response != "deny":
            raise Failure("invalid_arguments", "A signed-in read can be approved only on the extension's page.")
        await self._approvals.respond(id, response, max(0, shown_count), all_tools, interface)

    @validate_call
    async def _revoke(self, key: ListKey | Literal["timed"], host: str, tool: ToolName | None = None) -> None:
        if key == "timed":
            self._grants.revoke_grant(host, tool)
        else:
            await self._policy.remove_rule(HostRule(key, host, tool))

    @validate_call
    async def _allow_local(self, endpoint: str) -> None:
        await self._policy.add_rule(HostRule("local_hosts", parse_local_host(endpoint)))

    async def _configure(self, **changes: object) -> None:
        if unknown := changes.keys() - SETTING_NAMES:
            raise ValueError(f"unknown setting {unknown.pop()!r}")
        self._grants.update(**changes)


def _serialize_request(request: ApprovalRequest) -> dict[str, Any]:
    access = request.first_access
    hostname = access.url.hostname
    return {
        "id": request.id,
        "identity": access.identity,
        "host": hostname,
        "registrable_domain": _get_registrable_domain(hostname),
        "origin": access.url.origin,
        "covers_subdomains": access.identity == "anonymous" and _has_subdomains(hostname),
        "urls": [str(item.access.url) for item in request.items],  # With the fragment, which scripts can read.
        "redirected_from": access.redirected_from and access.redirected_from.origin,
        "agents": request.agents,
        "tools": request.tools,
        "list": get_list_name(access.tool),
        "late": request.is_late,
        "expires": request.expires,
    }


def _get_registrable_domain(hostname: str) -> str:
    """The suffix that identifies the owner, who can put any labels before it, such as another site's name."""
    while _has_subdomains(hostname) and not is_public_suffix(parent := hostname.partition(".")[2]):
        hostname = parent
    return hostname


def _has_subdomains(hostname: str) -> bool:
    return not parse_address(hostname) and not is_public_suffix(hostname)
