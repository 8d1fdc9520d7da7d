"""Evaluates a URL against the rules of one tool."""

from dataclasses import dataclass, replace
from ipaddress import IPv4Network, IPv6Network
from typing import Literal

from pagegate.core.errors import ErrorCode
from pagegate.core.urls import Url
from pagegate.policy.addresses import describe_special_host, is_local_machine, parse_address
from pagegate.policy.hosts import find_allow_rule, find_deny_rule

OWN_PORT_RULE = "own port"


@dataclass(frozen=True)
class Rules:
    """The effective rules and grants of one tool, with hostnames in canonical form."""

    allowed_hosts: frozenset[str] = frozenset()
    denied_hosts: frozenset[str] = frozenset()
    local_hosts: frozenset[str] = frozenset()
    allow_private_hosts: bool = False
    private_ranges: tuple[IPv4Network | IPv6Network, ...] = ()
    granted_hosts: frozenset[str] = frozenset()  # Timed grants.
    own_ports: frozenset[int] = frozenset()

    def restrict_to_public(self) -> Rules:
        """Return the rules for the subresources of a public page, which may never reach a private address."""
        return replace(self, local_hosts=frozenset(), allow_private_hosts=False)

    def get_private_kind(self, host: str) -> str | None:
        """`get_special_kind`, except that an address in `private_ranges` counts as public."""
        address = parse_address(host)
        if address and any(address in network for network in self.private_ranges):
            return None
        return describe_special_host(host)


@dataclass(frozen=True)
class Decision:
    verdict: Literal["allow", "ask", "deny"]
    rule: str
    code: ErrorCode | None = None
    reason: str = ""


@dataclass(frozen=True)
class Route:
    """A URL with the only addresses that may be connected to for it."""

    url: Url
    addresses: tuple[str, ...]  # Empty when only the proxy can resolve the hostname.
    proxy: str | None = None
    is_local: bool = False  # Listed in local_hosts.
    is_private: bool = False


def evaluate_url(url: Url, rules: Rules, address: str | None = None) -> Decision:
    """Decide on `url`. After DNS resolution, call again with each resolved `address`."""
    hosts = [url.hostname] if address is None else [url.hostname, address]
    for host in hosts:
        if rule := find_deny_rule(host, rules.denied_hosts):
            return Decision("deny", f"denied_hosts: {rule}", "host_denied", f"The user has blocked {rule}.")
    if url.port in rules.own_ports and any(map(is_local_machine, hosts)):
        return Decision("deny", OWN_PORT_RULE, "private_address", f"{url.endpoint} is Pagegate's own port.")
    if url.endpoint in rules.local_hosts:
        return Decision("allow", f"local_hosts: {url.endpoint}")
    for host in [] if rules.allow_private_hosts else hosts:
        if kind := rules.get_private_kind(host):
            subject = url.hostname if host == url.hostname else f"The address of {url.hostname}"
            return Decision("deny", "private address", "private_address", f"{subject} is {kind}.")
    if rule := find_allow_rule(url.hostname, rules.allowed_hosts):
        return Decision("allow", f"allowed_hosts: {rule}")
    if rule := find_allow_rule(url.hostname, rules.granted_hosts):
        return Decision("allow", f"allowed for an hour: {rule}")
    return Decision("ask", "not listed")
