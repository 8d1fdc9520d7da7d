"""The self_test method must not give an agent access to anything."""

import pytest

from pagegate.doctor.sample_page import serve_sample_page
from support.host import NO_BROWSER
from support.site import make_article, make_redirect

SAMPLE_PATH = "/pagegate-self-test"
NONCE = "a-nonce-of-some-length"


def call_self_test(caller, port, nonce=NONCE, via="http"):
    return caller.request("self_test", port=port, nonce=nonce, via=via)


@pytest.mark.parametrize(("requires_script", "has_nonce"), [(False, True), (True, False)])
def test_http_read_finds_the_nonce_only_if_no_script_is_required(owner, requires_script, has_nonce):
    with serve_sample_page(requires_script) as (port, nonce):
        assert call_self_test(owner, port, nonce)["result"] is has_nonce


def test_agent_is_never_allowed_to_read_the_sample_page(host, owner, agent, site):
    host.configure(NO_BROWSER)
    codes = []

    def read_as_agent_during_self_test(_):
        codes.append(agent.read_page(site.base + SAMPLE_PATH).get("code"))
        return make_article(NONCE)

    url = site.add(SAMPLE_PATH, read_as_agent_during_self_test)
    assert call_self_test(owner, site.server_port)["result"] is True
    assert [*codes, agent.read_page(url).get("code")] == ["private_address"] * 2
    assert site.paths == [SAMPLE_PATH]
    assert owner.call("state")["grants"] == []


def test_redirect_to_an_allowed_host_is_not_followed(owner, site, make_site):
    redirect_target = make_site()
    site.add(SAMPLE_PATH, make_redirect(redirect_target.add("/", make_article(NONCE))))
    assert "only its own page" in call_self_test(owner, site.server_port)["error"]["message"]
    assert (redirect_target.connections, owner.list_requests()) == (0, [])


def test_agent_cannot_call_self_test(agent, site):
    assert "error" in call_self_test(agent, site.server_port)
    assert site.connections == 0


def test_hosts_own_port_is_refused(host, owner):
    assert call_self_test(owner, host.port)["error"]["code"] == "private_address"


def test_invalid_port_is_refused(owner):
    assert call_self_test(owner, "nonsense")["error"]["code"] == "invalid_arguments"
