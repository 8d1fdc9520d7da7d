"""Every hop is authorized before it is sent, and connects only to an address that was checked."""

import pytest

from support.host import NO_BROWSER, POLICY
from support.site import Response, make_article, make_redirect

HOSTNAME_CONFIG = NO_BROWSER + POLICY.replace('"127.0.0.1"', '"127.0.0.1", "site.example"')


def make_meta_refresh(target):
    return Response(f'<meta http-equiv="refresh" content="0; url={target}"><p>Moved</p>')


def make_refresh_header(target):
    return Response(headers={"Refresh": f"0; url={target}"})


@pytest.fixture(params=[make_redirect, make_meta_refresh, make_refresh_header])
def make_hop(request):
    """A factory of each kind of redirect."""
    return request.param


def test_allowed_redirect_is_followed(agent, site, make_hop):
    target = site.add("/new/page", make_article("arrived"))
    page = agent.read_page(site.add("/old", make_hop("new/page")))
    assert (page["url"], page["final_url"]) == (site.base + "/old", target)
    assert "arrived" in page["content"]


def test_redirect_to_a_private_host_is_not_sent(agent, site, private_site, make_hop):
    assert agent.read_page(site.add("/", make_hop(private_site.base)))["code"] == "private_address"
    assert private_site.connections == 0


def test_http_redirect_to_a_denied_host_is_not_sent(host, agent, site, unlisted_site, make_hop):
    host.configure(NO_BROWSER + POLICY + 'denied_hosts = ["127.0.0.2"]')
    assert agent.read_page(site.add("/", make_hop(unlisted_site.base)))["code"] == "host_denied"
    assert unlisted_site.connections == 0


def test_redirect_to_an_unlisted_host_requires_approval(host, agent, owner, site, unlisted_site, make_hop):
    host.configure("approval_timeout = 0\n" + NO_BROWSER + POLICY)
    assert agent.read_page(site.add("/", make_hop(unlisted_site.base)))["code"] == "approval_pending"
    assert [(request["host"], request["redirected_from"]) for request in owner.list_requests()] == [
        ("127.0.0.2", site.base)
    ]
    assert unlisted_site.connections == 0


def test_redirect_loop_stops_at_max_redirects(host, agent, site, make_hop):
    host.configure("max_redirects = 3\n" + NO_BROWSER + POLICY)
    site.add("/b", make_hop("/a"))
    assert agent.read_page(site.add("/a", make_hop("/b")))["code"] == "too_many_redirects"
    assert len(site.requests) == 4


@pytest.mark.parametrize("target", ["file:///etc/hostname", "http://user:pw@127.0.0.1/", "http://[", "javascript:1"])
def test_redirect_to_an_invalid_url_is_rejected(agent, site, target):
    assert agent.read_page(site.add("/", make_redirect(target)))["code"] == "invalid_url"


def test_read_of_the_hosts_own_port_is_denied(host, agent, site):
    host.configure(NO_BROWSER + POLICY + f'allow_private_hosts = true\nlocal_hosts = ["site.example:{host.port}"]')
    host.set_dns_records({"site.example": ["127.0.0.1"]})
    for hostname in ("127.0.0.1", "localhost", "site.example"):
        assert agent.read_page(f"http://{hostname}:{host.port}/")["code"] == "private_address"


def test_hostname_is_not_resolved_before_approval(host, agent):
    host.configure("approval_timeout = 0\n" + NO_BROWSER + POLICY + 'denied_hosts = ["denied.example"]')
    pages = agent.call("web_retrieve", urls=["unresolved.example", "denied.example", "printer.local"])["pages"]
    assert [page["code"] for page in pages] == ["approval_pending", "host_denied", "private_address"]
    assert host.lookups == []


def test_dns_rebinding_does_not_reach_a_private_address(host, agent, site, make_site):
    rebound_site = make_site("127.0.0.9", port=site.server_port)
    host.configure(HOSTNAME_CONFIG)
    host.set_dns_records({"site.example": ["127.0.0.1", "127.0.0.9"]})
    site.add("/", make_article("public"))
    url = f"http://site.example:{site.server_port}/"
    assert "public" in agent.read_page(url)["content"]
    assert agent.read_page(url, use_cache=False)["code"] == "private_address"
    assert (rebound_site.connections, host.lookups) == (0, ["site.example"] * 2)


def test_hostname_with_any_private_address_is_denied(host, agent, site):
    host.configure(HOSTNAME_CONFIG)
    host.set_dns_records({"site.example": ["127.0.0.1 127.0.0.9"]})
    assert agent.read_page(f"http://site.example:{site.server_port}/")["code"] == "private_address"
    assert site.connections == 0


def test_next_address_is_tried_after_a_connection_failure(host, agent, site):
    host.configure(HOSTNAME_CONFIG)
    host.set_dns_records({"site.example": ["127.0.0.3 127.0.0.1"]})
    site.add("/", make_article("second"))
    assert "second" in agent.read_page(f"http://site.example:{site.server_port}/")["content"]


def test_keepalive_connection_to_a_local_host_is_not_reused_by_another_tool(host, agent, private_site):
    endpoint = f"site.example:{private_site.server_port}"
    tool_config = f'[tool_settings.fetch_url]\nlocal_hosts = ["{endpoint}"]'
    host.configure('tools = ["web_retrieve", "fetch_url"]\n' + HOSTNAME_CONFIG + tool_config)
    host.set_dns_records({"site.example": ["127.0.0.9"]})
    private_site.add("/", make_article("inside"))
    assert "inside" in agent.call("fetch_url", url=f"http://{endpoint}/")["text"]
    assert agent.read_page(f"http://{endpoint}/")["code"] == "private_address"


def test_dns_failure_is_a_network_error(host, agent):
    host.configure(HOSTNAME_CONFIG)
    assert agent.read_page("https://site.example/")["code"] == "network"


def test_cookie_is_sent_only_to_its_hostname_within_one_read(host, agent, site, unlisted_site):
    host.configure(NO_BROWSER + POLICY.replace('"127.0.0.1"', '"127.0.0.1", "127.0.0.2"'))
    site.add("/second", make_redirect(unlisted_site.add("/", make_article("end"))))
    agent.read_page(site.add("/first", make_redirect("/second", **{"Set-Cookie": "step=1"})))
    agent.read_page(site.add("/later", make_article("later")))
    assert [request.headers.get("cookie") for request in site.requests + unlisted_site.requests] == [
        None,
        "step=1",
        None,
        None,
    ]


def test_public_page_cannot_redirect_to_a_listed_local_host(host, agent, site, private_site, make_hop):
    host.configure(NO_BROWSER + POLICY + f'local_hosts = ["{private_site.endpoint}"]')
    public_url = site.add("/", make_hop(private_site.add("/inside", make_article("inside"))))
    assert agent.read_page(public_url)["code"] == "private_address"
    assert private_site.connections == 0


def test_local_host_can_redirect_back_to_itself_through_a_public_page(host, agent, site, private_site, make_hop):
    host.configure(NO_BROWSER + POLICY + f'local_hosts = ["{private_site.endpoint}"]')
    public_url = site.add("/", make_hop(private_site.add("/inside", make_article("inside"))))
    assert "inside" in agent.read_page(private_site.add("/sign-on", make_hop(public_url)))["content"]
