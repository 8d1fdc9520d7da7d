"""Starting and stopping the host: exactly one runs per user, however the previous one exited."""

import json
import os
import resource
import signal
import socket
import subprocess

import psutil
import pytest

from support.host import NO_BROWSER, PAGEGATE, POLICY, wait_until
from support.processes import has_exited, list_processes, list_workers
from support.site import make_article


@pytest.mark.slow
def test_concurrent_starts_leave_one_host(unstarted_host):
    command = [PAGEGATE, "start"]
    processes = [subprocess.Popen(command, env=unstarted_host.env, stdout=subprocess.PIPE) for _ in range(20)]
    outputs = {process.communicate()[0] for process in processes}
    assert (len(outputs), {process.returncode for process in processes}) == (1, {0})
    wait_until(
        lambda: [process.pid for process in list_processes(unstarted_host, "pagegate.server")] == [unstarted_host.pid]
    )


def test_status_has_documented_fields(host):
    assert {"url", "token_file", "pid", "browsers", "extension_dir", "extension_id"} <= host.get_status().keys()


def test_host_listens_only_on_loopback(unstarted_host):
    with unstarted_host:
        connections = psutil.Process(unstarted_host.get_status()["pid"]).net_connections()
    assert [connection.laddr.ip for connection in connections if connection.status == "LISTEN"] == ["127.0.0.1"]


def test_stop_terminates_every_process(unstarted_host):
    with unstarted_host:
        wait_until(lambda: list_workers(unstarted_host))
    wait_until(lambda: not list_processes(unstarted_host))
    result = unstarted_host.run("status", "--json")
    assert (result.returncode, json.loads(result.stdout)["pid"]) == (1, None)


def test_token_persists_across_restarts(unstarted_host):
    with unstarted_host:
        token = unstarted_host.read_token()
    with unstarted_host:
        assert unstarted_host.read_token() == token


def test_next_command_replaces_killed_host(unstarted_host, site):
    url = site.add("/", make_article("High water"))
    unstarted_host.run("get", url)
    orphaned_workers = list_workers(unstarted_host)
    os.kill(unstarted_host.pid, signal.SIGKILL)
    assert "High water" in unstarted_host.run("get", url).stdout
    wait_until(lambda: all(map(has_exited, orphaned_workers)))


@pytest.mark.parametrize("template", ["", "{", '{"pid": PID, "port": PORT}'], ids=["empty", "truncated", "reused PID"])
def test_stale_state_files_are_ignored(unstarted_host, template):
    with subprocess.Popen(["sleep", "60"]) as unrelated_process, socket.socket() as non_listening_socket:
        non_listening_socket.bind(("127.0.0.1", 0))
        pid, port = str(unrelated_process.pid), str(non_listening_socket.getsockname()[1])
        (unstarted_host.home / "host.json").write_text(template.replace("PID", pid).replace("PORT", port))
        (unstarted_host.home / "host.lock").write_text(pid)
        (unstarted_host.home / "token").write_text("")
        assert "not running" in unstarted_host.run("stop").stdout
        assert unstarted_host.run("start").returncode == 0
        assert unrelated_process.poll() is None
        unrelated_process.kill()


def test_corrupt_token_is_reported_until_restart(unstarted_host, site):
    unstarted_host.run("start").check_returncode()
    (unstarted_host.home / "token").write_bytes(b"\xff\x00half\nway")
    url = site.add("/", make_article("High water"))
    assert "token file has changed" in unstarted_host.run("get", url).stderr
    unstarted_host.run("stop").check_returncode()
    assert "High water" in unstarted_host.run("get", url).stdout


def test_start_reports_port_in_use(unstarted_host, site):
    unstarted_host.config_file.write_text(f"port = {site.server_port}")
    result = unstarted_host.run("start")
    assert result.returncode == 5
    assert f"Port {site.server_port} cannot be used: address already in use" in result.stderr


def test_start_reports_invalid_config(unstarted_host):
    unstarted_host.configure("max_url = 3")
    assert "Did you mean max_urls?" in unstarted_host.run("start").stderr


def test_serve_runs_in_foreground_until_interrupted(unstarted_host):
    with subprocess.Popen([PAGEGATE, "serve"], env=unstarted_host.env, stderr=subprocess.PIPE, text=True) as process:
        assert "listening" in process.stderr.readline()
        assert "already running" in unstarted_host.run("serve").stderr
        process.send_signal(signal.SIGINT)
        assert (process.stderr.read(), process.wait()) == ("", 0)


def limit_file_size(host, max_bytes):
    """Python ignores SIGXFSZ, so a write beyond `max_bytes` fails as it does on a full disk."""
    resource.prlimit(host.pid, resource.RLIMIT_FSIZE, (max_bytes, resource.RLIM_INFINITY))


def test_allowed_reads_succeed_on_full_disk(unstarted_host, site):
    with unstarted_host, unstarted_host.agent() as agent:
        assert agent.read_page(site.add("/before", make_article("before")))["content"]
        limit_file_size(unstarted_host, 10)
        assert "after" in agent.read_page(site.add("/after", make_article("after")))["content"]


def test_approval_has_no_effect_until_it_can_be_saved(unstarted_host, unlisted_site):
    unstarted_host.configure("approval_timeout = 0\n" + NO_BROWSER + POLICY)
    url, config = unlisted_site.add("/", make_article("approved")), unstarted_host.config_file.read_text()
    with unstarted_host, unstarted_host.agent() as agent, unstarted_host.owner() as owner:
        wait_until(lambda: list_workers(unstarted_host))  # A worker that starts later would inherit the limit.
        limit_file_size(unstarted_host, 10)
        assert agent.read_page(url)["code"] == "approval_pending"
        [request] = owner.list_requests()
        for user_response in ("always", "hour"):
            response = owner.request("respond", id=request["id"], response=user_response, shown_count=1)
            assert "could not be saved" in response["error"]["message"]
        assert (unstarted_host.config_file.read_text(), agent.read_page(url)["code"]) == (config, "approval_pending")
        assert list(unstarted_host.home.glob(".pagegate-*")) == []
        limit_file_size(unstarted_host, resource.RLIM_INFINITY)
        owner.respond("always")
        assert "approved" in agent.read_page(url)["content"]
