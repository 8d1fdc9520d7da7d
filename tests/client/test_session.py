"""The MCP session that both Python clients drive, with no socket."""

import json

import pytest

from pagegate.client.session import McpSession, unwrap_response
from pagegate.core.errors import Failure


@pytest.fixture
def session():
    return McpSession("test agent")


def test_handshake_contains_client_name(session):
    request, notification = map(json.loads, session.create_handshake())
    assert (request["method"], request["params"]["clientInfo"]["name"]) == ("initialize", "test agent")
    assert (notification["method"], "id" in notification) == ("notifications/initialized", False)


def test_handshake_response_completes_no_request(session):
    handshake_id = json.loads(session.create_handshake()[0])["id"]
    session.create_request("ping", {})
    assert session.receive_frame(json.dumps({"id": handshake_id, "result": {}})) == {}


def test_out_of_order_responses_are_matched_by_id(session):
    request_ids = [session.create_request("ping", {})[0] for _ in range(3)]
    for request_id in reversed(request_ids):
        response = {"id": request_id, "result": {}}
        assert session.receive_frame(json.dumps(response)) == {request_id: response}


def test_response_to_cancelled_request_is_ignored(session):
    request_id, _ = session.create_request("ping", {})
    assert json.loads(session.cancel_request(request_id))["params"] == {"requestId": request_id}
    assert session.receive_frame(json.dumps({"id": request_id, "result": {}})) == {}


def test_error_with_null_id_fails_every_pending_request(session):
    request_ids = {session.create_request("ping", {})[0] for _ in range(2)}
    responses = session.receive_frame(json.dumps({"id": None, "error": {"code": -32700, "message": "Parse error"}}))
    assert responses.keys() == request_ids
    for response in responses.values():
        with pytest.raises(Failure, match="Parse error"):
            unwrap_response(response)


def test_progress_notification_invokes_callback():
    messages = []
    session = McpSession("test agent", on_progress=messages.append)
    _, frame = session.create_request("tools/call", {"name": "web_retrieve"})
    params = {"progressToken": json.loads(frame)["params"]["_meta"]["progressToken"], "message": "Waiting"}
    assert session.receive_frame(json.dumps({"method": "notifications/progress", "params": params})) == {}
    assert messages == ["Waiting"]
