"""A frame's text is not returned from the cache or a snapshot once its origin is no longer allowed."""

import pytest

from support.host import POLICY
from support.site import make_article

pytestmark = pytest.mark.browser

CONFIG = "approval_timeout = 0\n" + POLICY
FRAME_TEXT = "Text of the embedded frame"


@pytest.fixture
def cached_url(host, agent, owner, site, unlisted_site):
    """A rendered page, in the cache and in a snapshot, with a frame that a timed grant allows."""
    host.configure(CONFIG)
    frame_url = unlisted_site.add("/", make_article(FRAME_TEXT))
    url = site.add("/", make_article(f"Text of the page</p><iframe src='{frame_url}'></iframe><p>"))
    assert agent.read_page(frame_url)["code"] == "approval_pending"
    owner.respond("hour")
    for is_cached in (False, True):
        page = agent.read_page(url, render_js=True, full_page=True)
        assert (page["via"], page["cached"], FRAME_TEXT in page["content"]) == ("headless", is_cached, True)
    return url


def revoke_frame_grant(owner):
    owner.call("revoke", key="timed", host="127.0.0.2", tool="web_retrieve")


def test_cached_page_is_rendered_again_after_frame_grant_revocation(agent, owner, cached_url):
    revoke_frame_grant(owner)
    page = agent.read_page(cached_url, render_js=True, full_page=True)
    assert (page["cached"], "Text of the page" in page["content"], FRAME_TEXT in page["content"]) == (
        False,
        True,
        False,
    )


def test_snapshot_is_discarded_after_frame_grant_revocation(agent, owner, cached_url):
    def fetch_page():
        return agent.call("fetch_urls", urls=cached_url, render_js=True, full_page=True)["pages"][0]

    assert FRAME_TEXT in fetch_page()["content"]
    revoke_frame_grant(owner)
    assert fetch_page()["code"] == "host_denied"
    content = fetch_page()["content"]
    assert "Text of the page" in content and FRAME_TEXT not in content
