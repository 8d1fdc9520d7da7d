import pytest

from pagegate.consent import activity
from pagegate.consent.context import Access
from pagegate.consent.notifier import ChangeNotifier
from pagegate.core.urls import parse_url
from support.site import make_article


@pytest.fixture
def approved_url(agent, owner, unlisted_site):
    """A URL that was read once, with a secret appended as its query."""
    url = unlisted_site.add("/", make_article("approved"))
    call = agent.start_read(url + "?api_key=hunter2&page=3")
    owner.respond("once")
    agent.finish_read(call)
    return url


def record_read(log, url):
    log.record(Access(parse_url(url), "agent", "web_retrieve"), "allow", "rule")


def test_log_records_who_decided(host, approved_url):
    entries = [[entry[key] for key in ("agent", "tool", "url", "verdict", "by")] for entry in host.read_activity()[-2:]]
    access = ["test agent", "web_retrieve", approved_url + "?api_key=[redacted]&page=3"]
    assert entries == [[*access, "ask", "not listed"], [*access, "allow", "user, terminal: once"]]


def test_secret_in_a_url_is_not_written_to_disk(host, approved_url):
    assert not [path for path in host.home.iterdir() if path.is_file() and b"hunter2" in path.read_bytes()]


def test_entry_after_a_truncated_line_is_readable(tmp_path):
    (tmp_path / activity.FILE_NAME).write_text('{"url": "trunc')
    record_read(activity.ActivityLog(tmp_path, ChangeNotifier()), "http://a.test/first")
    assert [entry["url"] for entry in activity.read_activity(tmp_path)] == ["http://a.test/first"]


def test_rotation_keeps_the_latest_entries_within_the_size_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(activity, "MAX_FILE_BYTES", 2000)
    log = activity.ActivityLog(tmp_path, ChangeNotifier())
    for index in range(500):
        record_read(log, f"http://a.test/{index}")
    indexes = [int(entry["url"].rpartition("/")[2]) for entry in activity.read_activity(tmp_path)]
    assert indexes == list(range(indexes[0], 500))
    assert sum(path.stat().st_size for path in tmp_path.iterdir()) < 4400
