import os
import signal
import time

import pytest

from pagegate.consent.approvals import MAX_REQUESTS
from support.host import NO_BROWSER, POLICY, wait_until
from support.site import make_article, make_redirect

TOOLS_CONFIG = 'tools = ["web_retrieve", "fetch_urls", "fetch_webpage"]\n'
NO_WAIT_CONFIG = "approval_timeout = 0\n" + TOOLS_CONFIG + NO_BROWSER + POLICY
INVALID_CONFIG = NO_WAIT_CONFIG + 'denyed_hosts = ["127.0.0.1"]'


@pytest.fixture
def url(unlisted_site):
    unlisted_site.add("/other", make_article("other"))
    return unlisted_site.add("/", make_article("approved"))


def test_no_connection_is_opened_before_approval(agent, owner, unlisted_site, url):
    call = agent.start_read(url)
    [request] = wait_until(owner.list_requests)
    shown = {key: request[key] for key in ("agents", "tools", "urls", "identity")}
    assert shown == {"agents": ["test agent"], "tools": ["web_retrieve"], "urls": [url], "identity": "anonymous"}
    assert unlisted_site.connections == 0
    owner.respond("once")
    assert "approved" in agent.finish_read(call)["content"]


def test_allow_once_covers_pagination_of_the_read(host, agent, owner, unlisted_site, url):
    call = agent.start_read(url)
    owner.respond("once")
    agent.finish_read(call)
    host.configure(NO_WAIT_CONFIG)
    assert "content" in agent.call("fetch_urls", urls=url, offset=5)["pages"][0]
    assert unlisted_site.paths == ["/"]


def test_allow_once_does_not_cover_a_second_read(host, agent, owner, unlisted_site, url):
    call = agent.start_read(url)
    owner.respond("once")
    agent.finish_read(call)
    host.configure(NO_WAIT_CONFIG)
    assert [agent.read_page(next_url)["code"] for next_url in (url, url + "other")] == ["approval_pending"] * 2
    assert unlisted_site.paths == ["/"]


def test_allow_once_covers_only_the_urls_shown(agent, owner, unlisted_site, url):
    first_call = agent.start_read(url)
    [request] = wait_until(owner.list_requests)
    second_call = agent.start_read(url + "other")
    wait_until(lambda: len(owner.list_requests()[0]["urls"]) == 2)
    owner.call("respond", id=request["id"], response="once", shown_count=1)
    assert "approved" in agent.finish_read(first_call)["content"]
    assert owner.respond("deny")["urls"] == [url + "other"]
    assert agent.finish_read(second_call)["code"] == "user_denied"
    assert unlisted_site.paths == ["/"]


def test_requests_are_merged_per_hostname_within_a_host_list(host, agent, owner, url):
    host.configure(TOOLS_CONFIG + NO_BROWSER + POLICY)
    with host.agent("second agent") as other_agent:
        calls = agent.start_read(url), other_agent.start_call("fetch_urls", urls=url + "other")
        wait_until(lambda: [len(request["urls"]) for request in owner.list_requests()] == [2])
        other_agent.start_call("fetch_webpage", url=url)
        wait_until(lambda: len(owner.list_requests()) == 2)
        assert sorted(owner.respond("hour")["agents"]) == ["second agent", "test agent"]
        assert "content" in agent.finish_read(calls[0])
        assert "content" in other_agent.finish_read(calls[1])
        assert [request["tools"] for request in owner.list_requests()] == [["fetch_webpage"]]


@pytest.mark.parametrize(
    ("response", "all_tools", "appended_config", "other_tool_code"),
    [
        ("always", False, '\n[tool_settings.web_retrieve]\nallowed_hosts = ["127.0.0.2"]\n', "approval_pending"),
        ("always_deny", False, '\n[tool_settings.web_retrieve]\ndenied_hosts = ["127.0.0.2"]\n', "approval_pending"),
        ("always_deny", True, 'denied_hosts = ["127.0.0.2"]\n', "host_denied"),
        ("hour", True, "", None),
    ],
)
def test_persistent_response_applies_to_the_selected_tools(
    host, agent, owner, url, response, all_tools, appended_config, other_tool_code
):
    host.configure("# Mine\n" + NO_WAIT_CONFIG)
    before = host.config_file.read_text()
    assert agent.read_page(url)["code"] == "approval_pending"
    owner.respond(response, all_tools=all_tools)
    assert host.config_file.read_text() == before + appended_config
    assert agent.read_page(url + "other").get("code") == ("host_denied" if response == "always_deny" else None)
    assert agent.call("fetch_webpage", url=url).get("code") == other_tool_code


@pytest.mark.parametrize(("response", "code"), [("once", None), ("deny", "user_denied")])
def test_late_response_applies_to_one_retry(host, agent, owner, url, response, code):
    host.configure(NO_WAIT_CONFIG)
    pending = agent.read_page(url)
    assert "approve" not in pending["suggestion"]
    owner.respond(response)
    assert [agent.read_page(url).get("code") for _ in range(2)] == [code, "approval_pending"]


def test_pending_url_does_not_fail_the_other_urls_of_a_call(host, agent, site, url):
    host.configure(NO_WAIT_CONFIG)
    result = agent.wait_for_response(
        agent.start_call("web_retrieve", urls=[url, site.add("/", make_article("ready"))])
    )["result"]
    assert [page.get("code") for page in result["structuredContent"]["pages"]] == ["approval_pending", None]
    assert not result["isError"]


def test_timeout_excludes_the_wait_for_approval(host, agent, owner, site, url):
    host.configure("timeout = 3\n" + NO_BROWSER + POLICY)
    call = agent.start_read(site.add("/", make_redirect(url)))
    wait_until(owner.list_requests)
    time.sleep(3.2)
    owner.respond("once")
    assert "approved" in agent.finish_read(call)["content"]


def test_config_edit_resolves_a_pending_request(host, agent, owner, url):
    call = agent.start_read(url)
    wait_until(owner.list_requests)
    assert host.run("policy", "allow", "127.0.0.2").returncode == 0
    assert "approved" in agent.finish_read(call)["content"]
    assert owner.list_requests() == []


def test_cached_page_requires_approval_after_grant_revocation(host, agent, owner, site, url):
    host.configure(NO_WAIT_CONFIG)
    start_url = site.add("/", make_redirect(url))
    agent.read_page(start_url)
    owner.respond("hour")
    assert [agent.read_page(start_url)["cached"] for _ in range(2)] == [False, True]
    assert host.run("policy", "forget", "127.0.0.2").returncode == 0
    assert agent.read_page(start_url)["code"] == "approval_pending"


def test_snapshot_is_refused_after_a_hop_is_denied(host, agent, owner, site, url):
    start_url = site.add("/", make_redirect(url))
    call = agent.start_read(start_url)
    owner.respond("hour")
    assert "approved" in agent.finish_read(call)["content"]
    host.run("policy", "deny", "127.0.0.2")
    assert agent.call("fetch_urls", urls=start_url)["pages"][0]["code"] == "host_denied"


def test_invalid_config_denies_every_read(host, agent, site):
    host.configure(INVALID_CONFIG)
    assert "Did you mean denied_hosts?" in agent.call("web_retrieve", urls=site.base)["error"]
    assert site.connections == 0


def test_invalid_config_still_lists_the_tools(host, agent):
    host.configure(INVALID_CONFIG)
    assert "web_retrieve" in agent.list_tools()


def test_request_stays_pending_if_the_config_is_invalid(host, agent, owner, url):
    host.configure(NO_WAIT_CONFIG)
    agent.read_page(url)
    host.configure(INVALID_CONFIG)
    config_text = host.config_file.read_text()
    [request] = owner.list_requests()
    error = owner.request("respond", id=request["id"], response="always", shown_count=1)["error"]
    assert "denyed_hosts" in error["message"]
    assert (host.config_file.read_text(), owner.list_requests()) == (config_text, [request])


def test_pause_denies_stored_pages(agent, owner, site):
    url = site.add("/", make_article("text"))
    agent.read_page(url)
    owner.call("configure", paused=True)
    assert agent.read_page(url)["code"] == agent.call("fetch_urls", urls=url)["pages"][0]["code"] == "user_denied"


def test_number_of_pending_requests_is_limited(host, agent):
    host.configure(NO_WAIT_CONFIG)
    codes = [agent.read_page(f"https://queued{index}.example/")["code"] for index in range(MAX_REQUESTS + 3)]
    assert codes == ["approval_pending"] * MAX_REQUESTS + ["busy"] * 3


def test_deny_all_denies_every_pending_request(host, agent, owner):
    host.configure(NO_WAIT_CONFIG)
    urls = [f"https://declined{index}.example/" for index in range(MAX_REQUESTS)]
    assert {agent.read_page(url)["code"] for url in urls} == {"approval_pending"}
    owner.call("deny_all")
    assert owner.list_requests() == []
    assert {agent.read_page(url)["code"] for url in urls} == {"user_denied"}


def test_allow_local_accepts_the_endpoint_of_a_logged_denial(agent, owner, private_site):
    url = private_site.add("/", make_article("inside"))
    assert agent.read_page(url)["code"] == "private_address"
    assert owner.list_requests() == []
    owner.call("allow_local", endpoint=owner.call("state")["activity"][0]["endpoint"])
    assert "inside" in agent.read_page(url)["content"]


def test_responses_survive_sigkill(unstarted_host, make_site, url):
    second_url = make_site("127.0.0.3").add("/", make_article("second"))
    unstarted_host.configure(NO_WAIT_CONFIG)
    with unstarted_host, unstarted_host.agent() as agent, unstarted_host.owner() as owner:
        for page_url, response in ((url, "hour"), (second_url, "once")):
            agent.read_page(page_url)
            owner.respond(response)
        os.kill(unstarted_host.pid, signal.SIGKILL)
        assert unstarted_host.run("get", url, second_url).returncode == 0


def test_each_hop_is_requested_once_across_retries(host, agent, owner, unlisted_site, url):
    host.configure(NO_WAIT_CONFIG)
    start_url = unlisted_site.add("/a", make_redirect(unlisted_site.add("/b", make_redirect(url))))
    for hop in (start_url, url + "b", url):
        assert agent.read_page(start_url)["code"] == "approval_pending"
        assert owner.respond("once")["urls"] == [hop]
    assert "approved" in agent.read_page(start_url)["content"]
    assert agent.read_page(start_url)["code"] == "approval_pending"


def test_approval_request_shows_the_fragment(host, agent, owner, url):
    host.configure(NO_WAIT_CONFIG)
    agent.read_page(url + "#intro")
    assert [request["urls"] for request in owner.list_requests()] == [[url + "#intro"]]


def test_late_response_does_not_cover_another_fragment(host, agent, owner, url):
    host.configure(NO_WAIT_CONFIG)
    agent.read_page(url + "#intro")
    owner.respond("once")
    assert [agent.read_page(url + fragment).get("code") for fragment in ("#other", "#intro")] == [
        "approval_pending",
        None,
    ]
