"""The approval requests that wait for the user, shared by all agents, and the effect of each response."""

import asyncio
import secrets
import time
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Literal

from pagegate.config.editor import HostRule
from pagegate.config.settings import get_list_name
from pagegate.consent.activity import BY_LATE_RESPONSE, ActivityLog, format_user_response
from pagegate.consent.context import Access
from pagegate.consent.grants import REQUEST_LIFETIME_SECONDS, GrantStore
from pagegate.consent.notifier import ChangeNotifier
from pagegate.consent.provider import PolicyProvider
from pagegate.core.errors import Failure, SetupError
from pagegate.policy.hosts import canonicalize_hostname
from pagegate.policy.rules import evaluate_url

type UserResponse = Literal["once", "hour", "always", "deny", "always_deny"]

MAX_REQUESTS = 20  # With the next limit, this keeps the confirmation page's state under 1 MiB.
MAX_URL_CHARS_PER_REQUEST = 20_000
MAX_URLS_PER_REQUEST = 25
MAX_NAMES_PER_REQUEST = 8
PRUNE_INTERVAL_SECONDS = 0.5


@dataclass
class ApprovalItem:
    """One URL of a request. Its waiters receive True, False, or None if the rules changed and must be evaluated."""

    access: Access
    waiters: set[asyncio.Future[bool | None]] = field(default_factory=set)

    def resolve_waiters(self, allowed: bool | None) -> None:
        for waiter in self.waiters:
            if not waiter.done():
                waiter.set_result(allowed)


@dataclass
class ApprovalRequest:
    first_access: Access
    id: str = field(default_factory=lambda: secrets.token_hex(8))
    items: list[ApprovalItem] = field(default_factory=list)  # Append-only, so a count identifies the items shown.
    agents: list[str] = field(default_factory=list)
    tools: list[str] = field(default_factory=list)
    expires: float = 0

    @property
    def is_late(self) -> bool:
        """True if every call has stopped waiting for it."""
        return not any(item.waiters for item in self.items)

    def covers(self, access: Access) -> bool:
        return _get_merge_key(self.first_access) == _get_merge_key(access)


class ApprovalQueue:
    def __init__(
        self, policy: PolicyProvider, grants: GrantStore, activity: ActivityLog, notifier: ChangeNotifier
    ) -> None:
        self.requests: dict[str, ApprovalRequest] = {}
        self._policy = policy
        self._grants = grants
        self._activity = activity
        self._notifier = notifier
        self._response_lock = asyncio.Lock()
        self._prune_timer: asyncio.TimerHandle | None = None

    def consume_late_response(self, access: Access) -> bool | None:
        allowed = self._grants.consume_late_response(access)
        if allowed is not None:
            self._activity.record(access, "allow" if allowed else "deny", BY_LATE_RESPONSE)
        return allowed

    def save_for_retry(self, accesses: list[Access]) -> None:
        """Keep approvals for the retry of a read that timed out at a later approval request."""
        with suppress(SetupError):  # At worst the user is asked again.
            self._grants.add_late_responses([access for access in accesses if not self._is_decided(access)], True)

    async def wait_for_response(self, access: Access, timeout: float) -> bool | None:
        """Raise TimeoutError after `timeout` seconds. The request stays in the queue."""
        item = self._enqueue(access)
        waiter = asyncio.get_running_loop().create_future()
        item.waiters.add(waiter)
        try:
            allowed: bool | None = await asyncio.wait_for(waiter, timeout)
            return allowed
        finally:
            item.waiters.discard(waiter)

    def get_request(self, request_id: str) -> ApprovalRequest:
        if request_id not in self.requests:
            raise Failure("invalid_arguments", "The approval request has expired, or already has a response.")
        return self.requests[request_id]

    async def respond(
        self, request_id: str, response: UserResponse, shown_count: int, all_tools: bool, interface: str
    ) -> None:
        """Apply `response` to the first `shown_count` URLs. If it cannot be saved, raise and keep the request."""
        async with self._response_lock:
            request, allowed = self.get_request(request_id), response in ("once", "hour", "always")
            await self._save_response(request, response, allowed, shown_count, all_tools)
            item_count = shown_count if response in ("once", "deny") else len(request.items)
            for item in request.items[:item_count]:
                decided_by = format_user_response(interface, response)
                self._activity.record(item.access, "allow" if allowed else "deny", decided_by)
            self._close(request, item_count, allowed)
        self.prune()

    async def deny_all(self, interface: str) -> None:
        while request := next(iter(self.requests.values()), None):
            with suppress(Failure):  # Another page responded first.
                await self.respond(request.id, "deny", len(request.items), False, interface)

    def prune(self) -> None:
        """Close the requests that have expired or that the rules now decide. Repeats while any request waits."""
        if self._prune_timer:
            self._prune_timer.cancel()
        if not self._response_lock.locked():  # The rule that `respond` is saving must not close its own request.
            for request in list(self.requests.values()):
                if request.expires < time.time() or self._is_decided(request.first_access):
                    self._close(request, len(request.items), None)
        self._prune_timer = None
        self._schedule_prune()

    def _schedule_prune(self) -> None:
        if self.requests and self._prune_timer is None:
            self._prune_timer = asyncio.get_running_loop().call_later(PRUNE_INTERVAL_SECONDS, self.prune)

    async def _save_response(
        self, request: ApprovalRequest, response: UserResponse, allowed: bool, shown_count: int, all_tools: bool
    ) -> None:
        access = request.first_access
        hostname, tool = canonicalize_hostname(access.url.hostname), None if all_tools else get_list_name(access.tool)
        is_anonymous = access.identity == "anonymous"  # The extension stores every other grant.
        if is_anonymous and response in ("always", "always_deny"):
            rule = HostRule("allowed_hosts" if allowed else "denied_hosts", hostname, tool)
            await self._policy.add_rule(rule)
        elif is_anonymous and response == "hour":
            self._grants.add_grant(hostname, tool)
        elif response == "deny" or (is_anonymous and response == "once"):
            late_accesses = [item.access for item in request.items[:shown_count] if not item.waiters]
            self._grants.add_late_responses(late_accesses, allowed)

    def _is_decided(self, access: Access) -> bool:
        try:
            verdict = evaluate_url(access.url, self._policy.get_rules(access.tool)).verdict
        except Failure:
            return False
        return verdict == "deny" or (verdict == "allow" and access.identity == "anonymous")

    def _close(self, request: ApprovalRequest, item_count: int, allowed: bool | None) -> None:
        """Resolve the first `item_count` items. Later items become a new request."""
        del self.requests[request.id]
        for item in request.items[:item_count]:
            item.resolve_waiters(allowed)
        if items := request.items[item_count:]:
            remainder = ApprovalRequest(
                items[0].access, items=items, agents=request.agents, tools=request.tools, expires=request.expires
            )
            self.requests[remainder.id] = remainder
        self._notifier.notify()

    def _enqueue(self, access: Access) -> ApprovalItem:
        request = next((request for request in self.requests.values() if request.covers(access)), None)
        if request is None:
            if len(self.requests) >= MAX_REQUESTS:
                raise _create_busy_error()
            request = ApprovalRequest(access)
            self.requests[request.id] = request
        item = next((item for item in request.items if item.access.url == access.url), None)
        if item is None:
            url_chars = sum(len(str(item.access.url)) for item in request.items) + len(str(access.url))
            if request.items and (len(request.items) >= MAX_URLS_PER_REQUEST or url_chars > MAX_URL_CHARS_PER_REQUEST):
                raise _create_busy_error()
            request.items.append(item := ApprovalItem(access))
        for names, name in ((request.agents, access.agent), (request.tools, access.tool)):
            if name not in names and len(names) < MAX_NAMES_PER_REQUEST:
                names.append(name)
        request.expires = time.time() + REQUEST_LIFETIME_SECONDS
        self._notifier.notify()
        self._schedule_prune()
        return item


def _get_merge_key(access: Access) -> tuple[str, str, str]:
    return access.scope, get_list_name(access.tool), access.identity


def _create_busy_error() -> Failure:
    return Failure("busy", "Too many approval requests are waiting for the user.", "Ask the user to respond to those.")
