"""`pagegate policy`."""

import json
from functools import partial

import pytest

URLS = ["https://www.a.example/", "https://b.example/", "http://localhost:3000/", "http://10.0.0.1/", "ftp://x"]


@pytest.fixture
def run_policy(unstarted_host):
    """A function that runs `pagegate policy`, which must not start a host."""
    yield partial(unstarted_host.run, "policy")
    assert not (unstarted_host.home / "host.json").exists()


def check_urls(run_policy, *options):
    rows = map(json.loads, run_policy("check", *URLS, "--json", *options).stdout.splitlines())
    return [(row["host"], row["verdict"], row["code"]) for row in rows]


def test_check_reflects_each_change_of_the_rules(run_policy):
    run_policy("allow", "https://A.example/")
    run_policy("allow", "--local", "localhost:3000")
    run_policy("deny", "b.example", "--tool", "fetch_url")
    assert check_urls(run_policy) == [
        ("www.a.example", "allow", None),
        ("b.example", "ask", None),
        ("localhost", "allow", None),
        ("10.0.0.1", "deny", "private_address"),
        (None, "deny", "invalid_url"),
    ]
    assert check_urls(run_policy, "--tool", "fetch_url")[1] == ("b.example", "deny", "host_denied")
    assert run_policy("forget", "a.example", "b.example", "localhost:3000").returncode == 0
    assert [verdict for _, verdict, _ in check_urls(run_policy, "--tool", "fetch_url")[:3]] == ["ask", "ask", "deny"]


def test_forget_fails_for_an_unlisted_host(run_policy):
    assert run_policy("forget", "a.example").returncode == 1


@pytest.mark.parametrize(
    ("argument", "expected_message"),
    [("a.example/docs", "has a path"), ("localhost:3000", "--local"), ("github.io", "covers none")],
)
def test_allow_explains_an_ineffective_argument(run_policy, argument, expected_message):
    assert expected_message in run_policy("allow", argument).stderr


def test_forget_removes_only_the_most_specific_rule(unstarted_host, run_policy):
    unstarted_host.configure(
        'policy = {denied_hosts = ["a.example"], allowed_hosts = ["*.a.example"], local_hosts = ["a.example:81"]}\n'
        'tool_settings.fetch_urls.allowed_hosts = ["b.example"]'
    )
    assert run_policy("forget", "*.a.example", "a.example:81").stdout.splitlines() == [
        "Forgot *.a.example in allowed_hosts for all tools.",
        "Forgot a.example:81 in local_hosts for all tools.",
    ]
    assert run_policy("forget", "b.example", "--tool", "fetch_urls").returncode == 0
    assert run_policy("list").stdout.split() == ["denied_hosts", "a.example", "all", "tools"]


def test_deny_adds_many_hosts_atomically(unstarted_host, run_policy):
    hostnames = [f"h{index}.example" for index in range(2000)]
    assert run_policy("deny", *hostnames, "10.0.0.0/8").returncode == 2
    assert "denied_hosts" not in unstarted_host.config_file.read_text()
    run_policy("deny", *hostnames, "H1.example")
    assert [rule["host"] for rule in json.loads(run_policy("list", "--json").stdout)][1:] == hostnames


def test_check_shows_the_normalized_form_of_a_url_without_a_scheme(run_policy):
    assert "would read it as https://a.example" in run_policy("check", "a.example").stdout


def test_check_denies_an_allowed_host_while_paused(host, owner):
    host.run("policy", "allow", "github.io")
    owner.call("configure", paused=True)
    assert host.run("policy", "check", "https://github.io/").stdout == "deny  https://github.io/  paused\n"
