"""Checks each hop and each subresource of one read. Every fetcher calls it before it sends a request."""

from dataclasses import replace

from pagegate.config.settings import Limits
from pagegate.consent.activity import BY_PUBLIC_TO_PRIVATE, ActivityLog
from pagegate.consent.approvals import ApprovalQueue
from pagegate.consent.context import Access, Identity, ReadContext
from pagegate.consent.deadline import Deadline
from pagegate.consent.provider import PolicyProvider
from pagegate.core.errors import Failure
from pagegate.core.results import APPROVAL_PROGRESS_PREFIX
from pagegate.core.urls import Url
from pagegate.policy.rules import Decision, Route, Rules, evaluate_url
from pagegate.system.network import resolve_addresses


class Authorizer:
    def __init__(
        self, policy: PolicyProvider, approvals: ApprovalQueue, activity: ActivityLog, context: ReadContext
    ) -> None:
        self.policy = policy
        self.context = context
        self.deadline = Deadline(context.limits.timeout, context.limits.approval_timeout, context.call_deadline)
        self.routes: list[Route] = []  # One for each authorized hop.
        self._approvals = approvals
        self._activity = activity
        self._attempt_start_index = 0
        self._approved_urls: set[str] = set()
        self._approved_by_user: list[Access] = []

    @property
    def limits(self) -> Limits:
        return self.context.limits

    def get_rules(self) -> Rules:
        if endpoint := self.context.only_endpoint:
            return Rules(local_hosts=frozenset([endpoint]), own_ports=frozenset(self.policy.own_ports))
        rules = self.policy.get_rules(self.context.tool)
        return rules.restrict_to_public() if self.context.public_only else rules

    def record(self, url: Url, verdict: str, decided_by: str, code: str | None = None) -> None:
        self._activity.record(self.context.describe_access(url), verdict, decided_by, code)

    # Hops

    def start_attempt(self) -> None:
        """Reset the redirect count, because the read restarts from its first URL."""
        self._attempt_start_index = len(self.routes)

    def check_redirect_limit(self) -> None:
        max_redirects = self.limits.max_redirects
        if len(self.routes) - self._attempt_start_index > max_redirects:
            raise Failure("too_many_redirects", f"The page redirected more than {max_redirects} times.")

    def check_url(self, url: Url, address: str | None = None) -> Decision:
        """Raise if `url`, or its resolved `address`, is denied or private. Never asks the user or queries DNS."""
        self._check_only_endpoint(url)
        decision = self.policy.decide(url, self.get_rules(), address)
        if decision.code:
            self.record(url, "deny", decision.rule, decision.code)
            raise Failure(decision.code, decision.reason)
        return replace(decision, rule="self-test") if self.context.only_endpoint else decision

    def check_route(self, route: Route) -> None:
        for address in route.addresses or [None]:
            self.check_url(route.url, address)

    def is_allowed_without_approval(self, url: Url) -> bool:
        """Whether the current rules allow an anonymous read of `url`."""
        return evaluate_url(url, self.get_rules()).verdict == "allow"

    def is_denied(self, url: Url) -> bool:
        return evaluate_url(url, self.get_rules()).verdict == "deny"

    async def approve_url(self, url: Url) -> None:
        """Return when a rule, a grant or the user allows an anonymous read of `url`."""
        while (decision := self.check_url(url)).verdict == "ask" and url.href not in self._approved_urls:
            if await self.request_approval(url, "anonymous"):
                self._approved_urls.add(url.href)
        if url.href not in self._approved_urls:
            self._approved_urls.add(url.href)
            self.record(url, "allow", decision.rule)

    async def resolve_hop(self, url: Url) -> Route:
        """Resolve an approved URL, check its addresses, and append it to `routes`."""
        route = await self._resolve_route(url)
        self.check_route(route)
        # The first hop decides, so that a private site's single sign-on can return from a public one.
        first = self.routes[0] if self.routes else route
        leaves_public_page = not first.is_private and url.endpoint != first.url.endpoint
        if leaves_public_page and any(map(self.get_rules().get_private_kind, route.addresses or [url.hostname])):
            self.record(url, "deny", BY_PUBLIC_TO_PRIVATE, "private_address")
            message = f"{first.url.hostname} is public, so it may not redirect to the private {url.endpoint}."
            raise Failure("private_address", message, "If you meant to read that URL, request it directly.")
        self.routes.append(route)
        return route

    async def authorize_hop(self, url: Url) -> Route:
        """Apply the whole policy to one hop of an anonymous read."""
        self.check_redirect_limit()
        await self.approve_url(url)
        return await self.resolve_hop(url)

    async def request_approval(self, url: Url, identity: Identity) -> bool:
        """Ask the user. True if they allow it, False if the rules changed meanwhile. Raise if they deny it."""
        previous_url = next((route.url for route in reversed(self.routes) if route.url.origin != url.origin), None)
        access = replace(self.context.describe_access(url), identity=identity, redirected_from=previous_url)
        allowed = self._approvals.consume_late_response(access)
        if allowed is None:
            allowed = await self._wait_for_user(access)
        if allowed is False:
            raise Failure("user_denied", f"The user declined the request for {access.scope}.")
        if allowed and identity == "anonymous":
            self._approved_by_user.append(access)
        return bool(allowed)

    # Subresources of the page at the latest hop

    async def authorize_subresource(self, url: Url) -> Route:
        """Never asks the user. Raises if `url` is denied, or is private while the page is public."""
        self._check_only_endpoint(url)
        rules = self._get_subresource_rules()
        _raise_if_denied(evaluate_url(url, rules))
        route = await self._resolve_route(url)
        for address in route.addresses:
            _raise_if_denied(evaluate_url(url, rules, address))
        return route

    async def find_subresource_route(self, url: Url) -> Route | None:
        try:
            return await self.authorize_subresource(url)
        except Failure:
            return None

    def is_subresource_address_allowed(self, url: Url, address: str) -> bool:
        """Check an address that the browser has already connected to."""
        page = self.routes[-1]
        # A name in local_hosts may also have a public address, and still loads from itself. `authorize_subresource`
        # has no such exception: its route would let the page at the public address reach the private one.
        is_own_endpoint = page.is_local and url.endpoint == page.url.endpoint
        rules = self.get_rules() if is_own_endpoint else self._get_subresource_rules()
        return evaluate_url(url, rules, address).verdict != "deny"

    def restrict_to_zone(self, route: Route) -> Route:
        """Drop the private addresses of a public route, so that a public page cannot reach them through its name."""
        if route.is_private:
            return route
        rules = self.get_rules()
        return replace(route, addresses=tuple(item for item in route.addresses if not rules.get_private_kind(item)))

    def _get_subresource_rules(self) -> Rules:
        return self.get_rules() if self.routes[-1].is_private else self.get_rules().restrict_to_public()

    def _check_only_endpoint(self, url: Url) -> None:
        if self.context.only_endpoint not in (None, url.endpoint):
            raise Failure("host_denied", f"A self-test reads only its own page, not {url.endpoint}.")

    async def _wait_for_user(self, access: Access) -> bool | None:
        with self.deadline.suspend() as timeout:
            self._activity.record(access, "ask", "not listed" if access.identity == "anonymous" else "no grant")
            if self.context.report_progress:
                await self.context.report_progress(f"{APPROVAL_PROGRESS_PREFIX} {access.scope}")
            try:
                return await self._approvals.wait_for_response(access, timeout)
            except TimeoutError:
                self._approvals.save_for_retry(self._approved_by_user)
                message = f"The user has not yet responded to the approval request for {access.scope}."
                raise Failure("approval_pending", message) from None

    async def _resolve_route(self, url: Url) -> Route:
        rules = self.get_rules()
        is_local = url.endpoint in rules.local_hosts
        proxy = None if is_local else self.policy.get_settings().proxy
        addresses = await resolve_addresses(url)
        if not addresses and not proxy:
            raise Failure("network", f"No address was found for {url.hostname}.")
        # One public address makes the route public, so that a name with both kinds gains no private access.
        is_private = all(map(rules.get_private_kind, addresses or [url.hostname]))
        return Route(url, addresses, proxy, is_local, is_private)


def _raise_if_denied(decision: Decision) -> None:
    if decision.code:
        raise Failure(decision.code, decision.reason)
