"""The WebSocket handshake, and what an agent's token gives access to."""

import socket

import pytest
from websockets.exceptions import InvalidStatus

METHOD_NOT_FOUND = -32601


def get_handshake_status(host, path="/", **headers):
    """`headers` override the valid defaults. A header set to None is omitted."""
    default_headers = {
        "Host": f"127.0.0.1:{host.port}",
        "Authorization": f"Bearer {host.read_token()}",
        "Upgrade": "websocket",
        "Connection": "Upgrade",
        "Sec-WebSocket-Key": "dGhlIHNhbXBsZSBub25jZQ==",
        "Sec-WebSocket-Version": "13",
    }
    lines = [f"{name}: {value}\r\n" for name, value in (default_headers | headers).items() if value is not None]
    with socket.create_connection(("127.0.0.1", host.port)) as connection:
        connection.sendall(f"GET {path} HTTP/1.1\r\n{''.join(lines)}\r\n".encode())
        return int(connection.recv(100).split()[1])


def test_handshake_accepts_loopback_host_headers(host):
    assert get_handshake_status(host) == get_handshake_status(host, Host=f"localhost:{host.port}") == 101


def test_handshake_rejects_invalid_token(host):
    values = (None, "Bearer", "Bearer wrong", "Bearer é", host.read_token())
    assert {get_handshake_status(host, Authorization=value) for value in values} == {401}


def test_handshake_rejects_any_origin_header(host):
    values = ("https://a.example", "null", "", f"http://127.0.0.1:{host.port}")
    assert {get_handshake_status(host, Origin=value) for value in values} == {403}


def test_handshake_rejects_foreign_host_header(host):
    values = (f"a.example:{host.port}", "127.0.0.1:1", None)
    assert {get_handshake_status(host, Host=value) for value in values} == {403}


def test_owner_paths_reject_agent_token(host):
    assert get_handshake_status(host, "/owner") == get_handshake_status(host, "/browser") == 401


@pytest.mark.parametrize("query", ["?role=sub", "?tool=fetch_urls", "?tools=fetch"])
def test_handshake_rejects_misspelled_restriction(host, query):
    with pytest.raises(InvalidStatus, match="400"), host.agent(query=query):
        pass


def test_agent_cannot_call_owner_methods(agent):
    methods = ("state", "respond", "link", "configure")
    assert {agent.request(method)["error"]["code"] for method in methods} == {METHOD_NOT_FOUND}


def test_state_files_are_private_to_user(host, agent, site):
    agent.read_page(site.base)
    file_names = ("token", "owner-token", "activity.jsonl", "host.log")
    assert {(host.home / name).stat().st_mode & 0o777 for name in file_names} == {0o600}
