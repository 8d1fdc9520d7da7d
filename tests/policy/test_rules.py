"""No URL in these tests is requested or resolved. urls.jsonl is model-labelled."""

import json
from contextlib import suppress
from ipaddress import IPv4Address, ip_network
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pagegate.core.errors import Failure
from pagegate.core.urls import parse_url
from pagegate.policy.hosts import parse_allowed_host, parse_denied_host, parse_local_host
from pagegate.policy.rules import Rules, evaluate_url

LABELLED_URLS = [json.loads(line) for line in Path(__file__).with_name("urls.jsonl").read_text("utf-8").splitlines()]
deterministic = settings(derandomize=True, deadline=None, max_examples=200)
labels = st.from_regex(r"[a-w][a-z0-9]{0,6}", fullmatch=True)
hostnames = st.lists(labels, min_size=1, max_size=3).map(lambda prefix: ".".join([*prefix, "example"]))


def evaluate(url, address=None, allowed=(), denied=(), local=(), **overrides):
    rules = Rules(
        frozenset(map(parse_allowed_host, allowed)),
        frozenset(map(parse_denied_host, denied)),
        frozenset(map(parse_local_host, local)),
        **overrides,
    )
    decision = evaluate_url(parse_url(url), rules, address)
    return decision.code or decision.verdict


@pytest.mark.parametrize("row", LABELLED_URLS, ids=lambda row: ascii(row["url"]))
def test_labelled_url_gets_the_expected_verdict(row):
    if row["verdict"] in ("public", "private"):
        assert parse_url(row["url"]).host == row["host"]
        assert evaluate(row["url"]) == {"public": "ask", "private": "private_address"}[row["verdict"]]
    else:
        with pytest.raises(Failure) as raised:
            parse_url(row["url"])
        assert raised.value.code == "invalid_url"


@pytest.mark.parametrize(
    ("url", "rules", "expected"),
    [
        ("https://A.Example.com.:8443/", {"allowed": ["EXAMPLE.com.:80"]}, "allow"),
        ("https://notexample.com/", {"allowed": ["example.com"]}, "ask"),
        ("https://example.com.evil.example/", {"allowed": ["example.com"]}, "ask"),
        ("https://example.com/", {"allowed": ["www.example.com"]}, "ask"),
        ("https://a.example.com/", {"allowed": ["a.example.com"], "denied": ["example.com"]}, "host_denied"),
        ("https://github.io/", {"allowed": ["github.io"]}, "allow"),
        ("https://someone.github.io/", {"allowed": ["github.io"]}, "ask"),
        ("https://someone.github.io/", {"denied": ["github.io"]}, "host_denied"),
        ("https://example.co.uk/", {"allowed": ["co.uk", "uk"]}, "ask"),
        ("https://www.example.com/", {"allowed": ["*.example.com"]}, "allow"),
        ("https://example.com/", {"allowed": ["*.example.com"]}, "ask"),
        ("https://example.com/", {"denied": ["*.example.com"]}, "host_denied"),
        ("https://example.com/", {"allowed": ["https://Example.com/"]}, "allow"),
        ("https://xn--bcher-kva.example/", {"denied": ["Bücher.example"]}, "host_denied"),
        ("http://[::ffff:11.0.0.1]/", {"denied": ["11.0.0.1"]}, "host_denied"),
        ("http://10.0.0.1/", {"allowed": ["10.0.0.1"]}, "private_address"),
        ("http://10.0.0.1/", {"allow_private_hosts": True}, "ask"),
        ("http://localhost:3000/", {"local": ["localhost:3000"]}, "allow"),
        ("http://localhost:3001/", {"local": ["localhost:3000"]}, "private_address"),
        ("http://app.localhost:3000/", {"local": ["localhost:3000"]}, "private_address"),
        ("http://[::1]:3000/", {"local": ["[::1]:3000"]}, "allow"),
        ("http://localhost:3000/", {"local": ["localhost:3000"], "denied": ["localhost"]}, "host_denied"),
        ("https://wiki.example/", {"local": ["https://wiki.example"], "address": "10.0.0.1"}, "allow"),
        ("https://wiki.example/", {"allowed": ["wiki.example"], "address": "10.0.0.1"}, "private_address"),
        ("https://wiki.example/", {"allowed": ["wiki.example"], "address": "fe80::1%eth0"}, "private_address"),
        ("https://wiki.example/", {"denied": ["11.0.0.1"], "address": "11.0.0.1"}, "host_denied"),
        ("https://a.example/", {"address": "198.18.0.9", "private_ranges": (ip_network("198.18.0.0/15"),)}, "ask"),
    ],
)
def test_host_lists_decide_the_verdict(url, rules, expected):
    assert evaluate(url, **rules) == expected


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost", "x.localhost", "[::1]", "0.0.0.0", "[::ffff:127.0.0.1]"])
def test_own_port_is_denied_under_any_settings(host):
    rules = {"local": [f"{host}:8737"], "allow_private_hosts": True, "own_ports": frozenset([8737])}
    assert evaluate(f"http://{host}:8737/", **rules) == "private_address"


def test_denial_of_a_vpn_address_names_the_range():
    reason = evaluate_url(parse_url("https://a.example/"), Rules(), "198.18.0.9").reason
    assert "198.18.0.0/15" in reason
    assert "private_ranges" in reason


@pytest.mark.parametrize(
    "rule", ["*", "", "*.com", "*.github.io", "example.com/docs", "ex*.com", "a b", "a.com,b.com", "10.0.0.0/8"]
)
def test_overly_broad_allow_rule_is_rejected(rule):
    with pytest.raises(ValueError, match="'"):
        parse_allowed_host(rule)


@pytest.mark.parametrize(
    "rule", ["8", "8.", "8.9", " 8.9.*", "8.9.*.*", "8.9.10.", "8.9:80", "HTTP://8.9", "https://8.9.*/*"]
)
def test_ipv4_prefix_denies_only_matching_addresses(rule):
    for url in ("http://8.9.10.11/", "http://[::ffff:8.9.10.11]/", "http://134810123/"):
        assert evaluate(url, denied=[rule]) == "host_denied"
    assert evaluate("http://site.example/", "8.9.10.11", denied=[rule]) == "host_denied"
    assert evaluate("http://80.9.10.11/", denied=[rule]) == evaluate("http://8.example/", denied=[rule]) == "ask"


def test_short_loopback_notation_is_not_a_prefix():
    assert (parse_denied_host("127.1"), parse_allowed_host("127.1")) == ("127.0.0.1", "127.0.0.1")


@pytest.mark.parametrize("rule", ["10.0.0.0/8", "10.0/16", "fc00::/7"])
def test_cidr_range_is_rejected_as_a_rule(rule):
    with pytest.raises(ValueError, match="range of addresses"):
        parse_denied_host(rule)


@deterministic
@given(st.lists(st.sampled_from(["a", "xn--", "bcher-kva", "0x", "1", "f", "-", "_", ".", ".", "b" * 60])).map("".join))
def test_rule_is_case_insensitive(user_input):
    def parse_or_none(text):
        with suppress(ValueError):
            return parse_denied_host(text)

    assert parse_or_none(user_input) == parse_or_none(user_input.upper())


@deterministic
@given(hostnames, hostnames)
def test_rule_matches_exactly_its_domain_subtree(rule, host):
    for hostname in (host, f"{host}.{rule}", host + rule, rule):
        is_matched = hostname == rule or hostname.endswith(f".{rule}")
        assert (evaluate(f"https://{hostname.upper()}.:444/", allowed=[rule]) == "allow") == is_matched
        assert (evaluate(f"https://{hostname}/", allowed=[hostname], denied=[rule]) == "host_denied") == is_matched


@deterministic
@given(st.integers(0, 2**32 - 1))
def test_every_notation_of_an_address_gets_the_same_verdict(number):
    address = IPv4Address(number)
    notations = [address, number, hex(number), f"0{number:o}", f"[::ffff:{address}]", f"[64:ff9b::{address}]"]
    assert len({evaluate(f"http://{host}/") for host in notations}) == 1
    assert {evaluate(f"http://{host}/", denied=[str(address)]) for host in notations} == {"host_denied"}
