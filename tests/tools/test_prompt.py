"""`web_retrieve` with a prompt, through a running host. A scripted server provides the model."""

import pytest

from pagegate.consent.activity import read_activity
from support.host import NO_BROWSER, POLICY
from support.model_server import HANG, ModelServer, make_error_response, make_text_response, make_tool_call_response
from support.site import make_article


def configure_model(host, server, extra_policy=""):
    host.configure(NO_BROWSER + POLICY + extra_policy + f'[model]\nbase_url = "{server.base_url}"\nname = "scripted"')


def test_model_answers_from_linked_page(host, agent, site):
    fees_url = site.add("/fees", make_article("Mooring costs nine crowns."))
    url = site.add("/", make_article('See the <a href="/fees">fees</a>.'))
    with ModelServer(make_tool_call_response(urls=[fees_url]), make_text_response("Nine crowns.")) as server:
        configure_model(host, server)
        arguments = {"urls": url, "prompt": "What does mooring cost?"}
        response = agent.request("tools/call", name="web_retrieve", arguments=arguments, _meta={"progressToken": 1})
    result = response["result"]["structuredContent"]
    assert (result["answer"], result["sources"], len(result["pages"])) == ("Nine crowns.", [url, fees_url], 1)
    assert "Nine crowns." in response["result"]["content"][0]["text"]
    assert "nine crowns" in server.requests[1].text
    assert [notification["params"]["progress"] for notification in agent.notifications] == [1, 2, 3]


def test_policy_applies_to_model_reads(host, agent, site, private_site):
    url = site.add("/", make_article(f'See <a href="{private_site.base}/">inside</a>.'))
    with ModelServer(make_tool_call_response(urls=[private_site.base]), make_text_response("No.")) as server:
        configure_model(host, server)
        agent.read_page(url, prompt="What is inside?")
    assert private_site.connections == 0
    assert "private_address" in server.requests[1].text


def test_model_cannot_read_unlinked_url(host, agent, site):
    url = site.add("/", make_article("text"))
    with ModelServer(make_tool_call_response(urls=[url + "?leak=1"]), make_text_response("No.")) as server:
        configure_model(host, server)
        agent.read_page(url, prompt="What is inside?")
    assert site.paths == ["/"]


@pytest.mark.parametrize("is_first_page_public", [True, False])
def test_model_reaches_local_host_only_from_private_page(host, agent, site, private_site, is_first_page_public):
    private_url = private_site.add("/payroll", make_article("Salaries"))
    url = (site if is_first_page_public else private_site).add(
        "/", make_article(f'See <a href="{private_url}">inside</a>.')
    )
    with ModelServer(make_tool_call_response(urls=[private_url]), make_text_response("Done.")) as server:
        configure_model(host, server, f'local_hosts = ["{private_site.base}"]\n')
        agent.read_page(url, prompt="What is inside?")
    assert private_site.paths == ([] if is_first_page_public else ["/", "/payroll"])
    assert ("private_address" in server.requests[1].text) == is_first_page_public


def test_model_request_is_recorded_in_activity_log(host, agent, site):
    with ModelServer(make_text_response("Done.")) as server:
        configure_model(host, server)
        agent.read_page(site.add("/", make_article("text")), prompt="text")
    assert [entry["url"] for entry in read_activity(host.home, 2)] == [site.base + "/", server.base_url]


@pytest.mark.parametrize(
    "step", [make_error_response(500, "down"), make_tool_call_response("{broken"), make_text_response("")]
)
def test_model_failure_returns_passages_with_note(host, agent, site, step):
    with ModelServer(step) as server:
        configure_model(host, server)
        result = agent.call("web_retrieve", urls=site.add("/", make_article("High water")), prompt="high water")
    assert "answer" not in result
    assert "High water" in result["pages"][0]["content"]
    assert "model_failed" in result["pages"][0]["notes"][-1]


def test_cancellation_closes_model_connection(host, agent, site):
    with ModelServer(HANG) as server:
        configure_model(host, server)
        call_id = agent.start_read(site.add("/", make_article("text")), prompt="text")
        assert server.request_received.wait(60)
        agent.notify("notifications/cancelled", requestId=call_id)
        assert server.client_disconnected.wait(30)
