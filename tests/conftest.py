from contextlib import ExitStack

import pytest

from support.dns import FakeDnsHost
from support.host import NO_BROWSER, POLICY, Host
from support.site import Site


@pytest.fixture(autouse=True)
def _private_home(tmp_path_factory, monkeypatch):
    """No test may touch the real user's config, even by accident."""
    monkeypatch.setenv("PAGEGATE_HOME", str(tmp_path_factory.getbasetemp() / "unused-home"))


@pytest.fixture
def make_site():
    with ExitStack() as stack:
        yield lambda *arguments, **options: stack.enter_context(Site(*arguments, **options))


@pytest.fixture
def site(make_site):
    """An allowed host."""
    return make_site()


@pytest.fixture
def unlisted_site(make_site):
    """A public host that is not listed."""
    return make_site("127.0.0.2")


@pytest.fixture
def private_site(make_site):
    """A private host."""
    return make_site("127.0.0.9")


@pytest.fixture(scope="session")
def _shared_host(tmp_path_factory):
    with FakeDnsHost(tmp_path_factory.mktemp("shared home")) as host:
        yield host


@pytest.fixture
def host(_shared_host):
    """One running host for all tests, reset to the default test config with no grants or approval requests."""
    _shared_host.configure(NO_BROWSER + POLICY)
    _shared_host.set_dns_records({})
    yield _shared_host
    _shared_host.configure(NO_BROWSER + POLICY)
    with _shared_host.owner() as owner:
        owner.call("deny_all")
        owner.call("configure", js_rendering_mode=None, browser=None, paused=False)
        for grant in owner.call("state")["grants"]:
            if grant["key"] == "timed":
                owner.call("revoke", key="timed", host=grant["host"], tool=grant["tool"])


@pytest.fixture
def unstarted_host(tmp_path):
    """A host that is not started yet, for tests that start, kill or break one."""
    host = Host(tmp_path / "home")
    yield host
    host.run("stop")


@pytest.fixture
def agent(host):
    with host.agent() as agent:
        yield agent


@pytest.fixture
def owner(host):
    with host.owner() as owner:
        yield owner
