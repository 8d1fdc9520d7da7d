"""The extension page and the loopback page in Firefox."""

import json

import pytest

from support.browsers import Firefox, Page
from support.host import Host, wait_until
from support.site import make_article

pytestmark = pytest.mark.browser

CLICK_SCRIPT = """((label) => {
    const button = [...document.querySelectorAll("button:enabled")].find((button) => button.textContent === label);
    button?.click();
    return Boolean(button);
})(%s)"""


@pytest.fixture(scope="module")
def host(tmp_path_factory):
    with Host(tmp_path_factory.mktemp("firefox")) as host:
        yield host


@pytest.fixture(scope="module")
def firefox(host):
    with Firefox(host) as firefox:
        yield firefox


def list_popups(firefox):
    contexts = firefox.protocol.call("browsingContext.getTree")["contexts"]
    return [context["context"] for context in contexts if context["url"].endswith("#popup")]


def click_when_enabled(page, label):
    wait_until(lambda: page.evaluate(CLICK_SCRIPT % json.dumps(label)))


def test_popup_approves_read(firefox, agent, unlisted_site):
    call_id = agent.start_read(unlisted_site.add("/", make_article("approved")))
    [popup] = wait_until(lambda: list_popups(firefox))
    assert unlisted_site.connections == 0
    click_when_enabled(Page(firefox, popup), "Allow once")
    assert "approved" in agent.finish_read(call_id)["content"]
    wait_until(lambda: not list_popups(firefox))


def test_loopback_page_denies_read(host, firefox, agent, owner, unlisted_site):
    call_id = agent.start_read(unlisted_site.add("/", make_article("unread")))
    wait_until(lambda: list_popups(firefox))
    with firefox.open(owner.call("page_link")) as page:
        click_when_enabled(page, "Deny")
        assert agent.finish_read(call_id)["code"] == "user_denied"
    assert (host.read_activity()[-1]["by"], unlisted_site.connections) == ("user, page: deny", 0)
    wait_until(lambda: not list_popups(firefox))
