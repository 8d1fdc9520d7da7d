"""Files written by a release must load completely in every later release. Add samples; never edit one."""

import json
import shutil
import time
from ipaddress import ip_network
from pathlib import Path

import pytest

from pagegate.consent.context import Access
from pagegate.consent.grants import GrantStore
from pagegate.consent.owner_api import OwnerApi
from pagegate.consent.services import ConsentServices
from pagegate.core.errors import SetupError
from pagegate.core.urls import parse_url

CHOICES_VERSION_1 = """{"version": 1, "grants": [{"host": "a.example", "tool": "web_retrieve", "expires": 9e10}],
"late_answers": [{"url": "ab12", "tool": "fetch_url", "identity": "anonymous", "allow": false, "expires": 9e10}],
"js_rendering_mode": "optional", "browser": "b1", "paused": true}"""
SAMPLE_DIRECTORY = Path(__file__).with_name("stored-0.2.0")
SAMPLE_TIMESTAMP = 1_799_406_300  # Before any grant or late response of the sample expires.


@pytest.fixture
def consent(tmp_path, monkeypatch):
    monkeypatch.setattr(time, "time", lambda: SAMPLE_TIMESTAMP)
    shutil.copytree(SAMPLE_DIRECTORY, tmp_path, dirs_exist_ok=True)
    return ConsentServices(tmp_path / "config.toml", tmp_path)


def test_rules_of_release_0_2_0_are_in_effect(consent):
    rules = consent.policy.get_rules("web_retrieve")
    assert (rules.allowed_hosts, rules.granted_hosts) == ({"site.test"}, {"other.test"})
    assert (rules.denied_hosts, rules.local_hosts) == ({"denied.test"}, {"localhost:3000"})
    assert rules.private_ranges == (ip_network("198.18.0.0/15"),)


def test_settings_of_release_0_2_0_are_in_effect(consent):
    settings = consent.policy.get_settings()
    assert (settings.port, settings.limits["web_retrieve"].approval_timeout) == (0, 2)


@pytest.mark.parametrize(
    ("url", "expected"), [("http://unlisted.test:42879/", True), ("http://mail.test:45799/", False)]
)
def test_late_response_of_release_0_2_0_is_consumed(consent, url, expected):
    assert consent.grants.consume_late_response(Access(parse_url(url), "agent", "web_retrieve")) is expected


def test_choices_of_release_0_2_0_are_saved_unchanged(consent, tmp_path):
    consent.grants.update()
    assert (tmp_path / "choices.json").read_text() == (SAMPLE_DIRECTORY / "choices.json").read_text()


def test_activity_of_release_0_2_0_is_listed_completely(consent):
    expected = [json.loads(line) for line in (SAMPLE_DIRECTORY / "activity.jsonl").read_text().splitlines()]
    entries = OwnerApi(consent, list).get_state()["activity"][::-1]
    assert [entry.pop("reason") for entry in entries][:2] == [None, "user_always"]
    assert entries == expected


def test_choices_of_version_1_load_completely(tmp_path):
    (tmp_path / "choices.json").write_text(CHOICES_VERSION_1)
    grants = GrantStore(tmp_path)
    assert (grants.get_granted_hosts("web_retrieve"), grants.get_granted_hosts("fetch_url")) == ({"a.example"}, set())
    assert [response.allow for response in grants.state.late_answers] == [False]
    assert (grants.state.js_rendering_mode, grants.state.browser, grants.state.paused) == ("optional", "b1", True)


def test_choices_of_an_unknown_version_are_not_overwritten(tmp_path):
    (tmp_path / "choices.json").write_text('{"version": 99}')
    with pytest.raises(SetupError, match="later release"):
        GrantStore(tmp_path)
    assert (tmp_path / "choices.json").read_text() == '{"version": 99}'
