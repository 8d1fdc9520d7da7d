"""Parses the rules of the host lists into canonical form, and matches hostnames against them."""

import re
from collections.abc import Collection, Iterator
from functools import cache, lru_cache
from itertools import accumulate

from publicsuffixlist import PublicSuffixList

from pagegate.core.errors import Failure
from pagegate.core.urls import Url, parse_url
from pagegate.policy.addresses import parse_address

_HOSTNAME = re.compile(r"[a-z0-9_.-]+")
_OCTET = r"(?:25[0-5]|2[0-4]\d|1\d\d|[1-9]?\d)"
# The URL standard parses 192.168 as 192.0.0.168, but in denied_hosts it means a prefix. 127.1 remains an address.
_IPV4_PREFIX = re.compile(
    rf"(?:https?://)?(?!127\.\d)({_OCTET}(?:\.{_OCTET}){{0,2}})(?:(?:\.\*)+|\.)?(?::\d+)?(?:/\*?)?", re.A | re.I
)
_ADDRESS_RANGE = re.compile(r"[\d.]+\.\*|(?:[\d.]+|[\da-f]*:[\da-f]*:[\da-f:]*)/\d+", re.I)


def is_public_suffix(hostname: str) -> bool:
    return "." not in hostname or bool(_load_public_suffix_list().is_public(hostname))


@lru_cache(1024)
def canonicalize_hostname(hostname: str) -> str:
    """Normalize an IP address, so that another notation for it cannot bypass a rule."""
    address = parse_address(hostname)
    if address is None:
        return hostname
    return f"[{address}]" if address.version == 6 else str(address)


def parse_denied_host(rule: str) -> str:
    """An IPv4 prefix, such as `192.168`, is preserved and matches every address that starts with it."""
    prefix = _IPV4_PREFIX.fullmatch(rule.strip())
    return prefix[1] if prefix else canonicalize_hostname(_split_wildcard(rule)[0])


def parse_allowed_host(rule: str) -> str:
    """A wildcard, such as `*.example.com`, is preserved and matches only subdomains."""
    hostname, has_wildcard = _split_wildcard(rule)
    if has_wildcard and (is_public_suffix(hostname) or parse_address(hostname)):
        raise ValueError(f"{rule!r} would allow sites of unrelated owners; list each hostname")
    return f"*.{hostname}" if has_wildcard else canonicalize_hostname(hostname)


def parse_local_host(rule: str) -> str:
    """Return the endpoint, as `hostname:port`."""
    text = rule.strip()
    if (port := text.removeprefix(":")).isdecimal():
        raise ValueError(f"{rule!r} needs a hostname, as in 'localhost:{port}'")
    url = _parse_rule_url(text, rule)
    if "://" not in text and not re.search(r"(?:^[^:]*|\]):\d+/?$", text):
        raise ValueError(f"{rule!r} needs a port, as in '{url.hostname}:3000'")
    return url.endpoint


def find_deny_rule(hostname: str, rules: Collection[str]) -> str | None:
    canonical = canonicalize_hostname(hostname)
    if parse_address(hostname):
        broader_rules: Iterator[str] = accumulate(canonical.split(".")[:-1], "{}.{}".format)
    else:
        broader_rules = _iterate_parent_domains(hostname)
    return next((rule for rule in (canonical, *broader_rules) if rule in rules), None)


def find_allow_rule(hostname: str, rules: Collection[str]) -> str | None:
    if (canonical := canonicalize_hostname(hostname)) in rules:
        return canonical
    for parent in _iterate_parent_domains(hostname):
        for rule in (parent, f"*.{parent}"):
            if rule in rules and not is_public_suffix(parent):
                return rule
    return None


@cache
def _load_public_suffix_list() -> PublicSuffixList:
    return PublicSuffixList(accept_unknown=False)


def _parse_rule_url(text: str, rule: str) -> Url:
    """Parse `text` as an origin. Errors quote `rule`, the user's original input."""
    if _ADDRESS_RANGE.fullmatch(text):
        raise ValueError(f"{rule!r} is a range of addresses; a rule must be one hostname or one complete address")
    if text.count(":") > 1 and parse_address(text) and not text.startswith("["):
        text = f"[{text}]"
    try:
        url = parse_url(text if "://" in text else f"http://{text}")
    except Failure:
        url = None
    if url is None or not (parse_address(url.hostname) or _HOSTNAME.fullmatch(url.hostname)):
        raise ValueError(f"{rule!r} is not a hostname, such as 'example.com'")
    if str(url) not in (f"{url.origin}/", f"{url.origin}/*"):
        raise ValueError(f"{rule!r} has a path, but a rule applies to a whole hostname; use {url.hostname!r} for that")
    return url


def _split_wildcard(rule: str) -> tuple[str, bool]:
    """Return the hostname of `rule`, and whether `*.` precedes it."""
    text, replacement_count = re.subn(r"^(\w+://)?\*?\.", r"\1", rule.strip())
    return _parse_rule_url(text, rule).hostname, bool(replacement_count) and "*." in rule


def _iterate_parent_domains(hostname: str) -> Iterator[str]:
    while "." in hostname and not parse_address(hostname):
        hostname = hostname.partition(".")[2]
        yield hostname
