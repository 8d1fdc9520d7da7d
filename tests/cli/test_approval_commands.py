"""`pagegate approve`, and `pagegate get` for a host that requires approval."""

import json
import signal

import pytest

from pagegate.core.results import APPROVAL_PROGRESS_PREFIX
from support.host import wait_until
from support.site import make_article


@pytest.fixture
def pending_get(spawn_command, unlisted_site, terminal):
    """A `pagegate get` process that is waiting for approval, and what it has written to the terminal."""
    with spawn_command("get", unlisted_site.base, stderr=terminal.child_fd) as process:
        yield process, terminal.read_until("pagegate approve")
        process.kill()


def test_pending_approval_is_shown_as_progress(pending_get):
    _, output = pending_get
    assert f"{APPROVAL_PROGRESS_PREFIX} 127.0.0.2" in output


def test_sigint_during_approval_exits_with_130(pending_get):
    process, _ = pending_get
    process.send_signal(signal.SIGINT)
    assert process.wait() == 130


@pytest.mark.parametrize(
    ("key", "exit_status", "expected_lists"),
    [("a", 0, []), ("A", 0, ["allowed_hosts"]), ("d", 3, []), ("D", 3, ["denied_hosts"])],
)
def test_ask_option_applies_the_response(
    host, spawn_command, unlisted_site, terminal, key, exit_status, expected_lists
):
    url = unlisted_site.add("/", make_article("approved"))
    terminal.write("A\n")  # Input that precedes the approval request must be discarded.
    with spawn_command("get", url, "--ask", stdin=terminal.child_fd, stderr=terminal.child_fd) as process:
        assert url in terminal.read_until("skip:")
        assert unlisted_site.connections == 0
        terminal.write(f"\nyes\n{key}\n")
        assert ("approved" in process.stdout.read(), process.wait()) == (exit_status == 0, exit_status)
    rules = json.loads(host.run("policy", "list", "--json").stdout)
    assert [rule["key"] for rule in rules if rule["host"] == "127.0.0.2"] == expected_lists


def test_approve_reports_that_no_request_is_pending(host):
    assert "No approval request is pending" in host.run("approve").stderr


def test_approve_responds_to_an_agents_request(host, agent, owner, unlisted_site):
    call_id = agent.start_read(unlisted_site.add("/", make_article("approved")))
    wait_until(owner.list_requests)
    assert host.run("approve").returncode == 4  # Standard input is empty, so the request stays pending.
    assert '"test agent" wants to read 127.0.0.2 anonymously' in host.run("approve", input="a\n").stderr
    assert "approved" in agent.finish_read(call_id)["content"]
