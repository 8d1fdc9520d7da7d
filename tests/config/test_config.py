import codecs
import os
import threading
import tomllib

import pytest

from pagegate.config.editor import HostRule, add_rule, remove_rule
from pagegate.config.loader import ConfigFile
from pagegate.core.errors import SetupError

COMMENTED_CONFIG = """\
# My settings
timeout = 20   # slow network

[policy]
# Work
allowed_hosts = [
    "Docs.Example.com",  # the manual
]
"""
WINDOWS_CONFIG = codecs.BOM_UTF8 + COMMENTED_CONFIG.replace("\n", "\r\n").encode()
TOOL_CONFIG = """
timeout = 9
policy = {allowed_hosts = ["a.example"], allow_private_hosts = true}
[tool_settings]
fetch_url = {denied_hosts = ["a.example"], allow_private_hosts = false, max_redirects = 1}
fetch_urls = {denied_hosts = ["c.example"]}
web_retrieve = {allowed_hosts = ["b.example"]}
"""


@pytest.fixture
def config_path(tmp_path):
    return tmp_path / "config.toml"


def write_and_load(config_path, text):
    config_path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return ConfigFile(config_path).load()


def test_missing_file_gives_the_defaults(config_path):
    settings = ConfigFile(config_path).load()
    assert (settings.port, settings.js_rendering_mode, settings.call_timeout) == (8737, "auto", 54)


@pytest.mark.parametrize(
    ("text", "expected_fragments"),
    [
        ("timout = 3", ["timout", "Did you mean timeout?"]),
        ("[policy]\ndenyed_hosts = []", ["policy.denyed_hosts", "Did you mean denied_hosts?"]),
        ("[polcy]\ndenied_hosts = []", ["polcy", "Did you mean policy?"]),
        ("denied_hosts = []", ["under [policy]"]),
        ("[policy]\ntimeout = 3", ["top of the file"]),
        ("enable_js_rendering = true", ["js_rendering_mode"]),
        ('js_rendering_mode = "disable"', ["js_rendering_mode", "Did you mean 'disabled'?"]),
        ('tools = ["web_retreive"]', ["tools", "Did you mean 'web_retrieve'?"]),
        ("[tool_settings.fetch_webpag]", ["Did you mean fetch_webpage?"]),
        ("[tool_settings.fetch_url]\nalowed_hosts = []", ["Did you mean allowed_hosts?"]),
        ("[tool_settings.fetch_webpage]\nmax_chars = 10", ["fetch_webpage.max_chars", "500"]),
        ("[tool_settings.fetch_webpage]\ntimeout = 121", ["fetch_webpage.timeout", "120"]),
        ('[policy]\ndenied_hosts = "a.example"', ["policy.denied_hosts must be a list"]),
        ('[policy]\nallowed_hosts = ["a.example/docs"]', ["policy.allowed_hosts", "has a path"]),
        ('[policy]\nlocal_hosts = ["localhost"]', ["needs a port"]),
        ('[policy]\nlocal_hosts = ["3000"]', ["policy.local_hosts", "'localhost:3000'"]),
        ('[policy]\nprivate_ranges = ["10.0.0.1/8"]', ["policy.private_ranges", "host bits"]),
        ('[model]\nname = "m"', ["model.base_url"]),
        ('proxy = "socks5://p.example"', ["proxy", "HTTP proxy"]),
        ('ca_file = "nowhere.pem"', ["ca_file", "no file"]),
        ('save_dir = "~Downloads"', ["save_dir", "~/"]),
        ("timeout = true", ["timeout"]),
        ("timeout = ", ["not valid TOML", "line 1"]),
        ("timeout = 3".encode("utf-16"), ["not UTF-8"]),
    ],
)
def test_error_message_identifies_the_invalid_key(config_path, text, expected_fragments):
    with pytest.raises(SetupError) as raised:
        write_and_load(config_path, text + "\n" if isinstance(text, str) else text)
    assert [fragment for fragment in expected_fragments if fragment not in str(raised.value)] == []


def test_environment_variable_in_a_path_is_expanded(config_path, monkeypatch, tmp_path):
    monkeypatch.setenv("NOTES", str(tmp_path / "notes"))
    assert write_and_load(config_path, 'save_dir = "$NOTES/web"').save_dir == tmp_path / "notes/web"


def test_url_without_a_scheme_is_normalized(config_path):
    settings = write_and_load(config_path, 'search.searxng_url = "localhost:8080"')
    assert settings.search.searxng_url == "http://localhost:8080/"


def test_windows_encoding_gives_the_same_settings(config_path):
    assert write_and_load(config_path, COMMENTED_CONFIG) == write_and_load(config_path, WINDOWS_CONFIG)


def test_edit_preserves_windows_encoding(config_path):
    config_path.write_bytes(WINDOWS_CONFIG)
    add_rule(config_path, HostRule("denied_hosts", "b.example"))
    assert config_path.read_bytes() == WINDOWS_CONFIG + b'denied_hosts = ["b.example"]\r\n'


def test_tool_rules_extend_the_global_rules(config_path):
    rules = write_and_load(config_path, TOOL_CONFIG).rules
    assert rules["fetch_urls"] == rules["web_retrieve"]
    assert rules["web_retrieve"].allowed_hosts == {"a.example", "b.example"}
    assert rules["web_retrieve"].denied_hosts == {"c.example"}
    assert rules["web_search"].allowed_hosts == {"a.example"}
    assert (rules["web_search"].allow_private_hosts, rules["fetch_url"].allow_private_hosts) == (True, False)


def test_tool_limits_override_the_global_limits(config_path):
    settings = write_and_load(config_path, TOOL_CONFIG)
    limits = {tool: (limit.timeout, limit.max_redirects) for tool, limit in settings.limits.items()}
    assert (limits["fetch_url"], limits["http_get_web_page"], limits["web_retrieve"]) == ((15, 1), (9, 3), (9, 10))


def test_edit_preserves_formatting(config_path):
    config_path.write_text(COMMENTED_CONFIG)
    add_rule(config_path, HostRule("allowed_hosts", "docs.example.com"))
    assert config_path.read_text() == COMMENTED_CONFIG
    add_rule(config_path, HostRule("allowed_hosts", "b.example"))
    assert config_path.read_text() == COMMENTED_CONFIG.replace("manual\n", 'manual\n    "b.example",\n')
    remove_rule(config_path, HostRule("allowed_hosts", "b.example"))
    assert config_path.read_text() == COMMENTED_CONFIG


@pytest.mark.parametrize(
    "text",
    [
        "",
        "timeout = 3",
        'policy.denied_hosts = ["x.example"]\ntimeout = 3\n',
        "policy = {denied_hosts = []}\ntool_settings = {}\n",
        "tool_settings.fetch_url.timeout = 3\nmax_urls = 2\n",
        "[tool_settings.fetch_url]\ntimeout = 3\n[policy]\n[tool_settings.web_search]\n# last",
    ],
)
def test_rule_is_added_to_any_table_layout(config_path, text):
    before = write_and_load(config_path, text)
    add_rule(config_path, HostRule("allowed_hosts", "a.example", "web_retrieve"))
    add_rule(config_path, HostRule("local_hosts", "localhost:1"))
    after = ConfigFile(config_path).load()
    assert after.rules["web_retrieve"].allowed_hosts == {"a.example"}
    assert after.rules["fetch_url"].allowed_hosts == set()
    assert after.rules["fetch_url"].local_hosts == {"localhost:1"}
    assert after.limits == before.limits


def test_invalid_file_is_parsed_once_per_change(config_path, monkeypatch):
    parsed_texts, original_loads = [], tomllib.loads
    monkeypatch.setattr(tomllib, "loads", lambda text: parsed_texts.append(text) or original_loads(text))
    config, versions = ConfigFile(config_path), ["timeout = 3", "timout = 4", "max_url = 5", "timeout = 6"]
    for text, timeout in zip(versions, (3, 3, 3, 6), strict=True):
        config_path.write_text(text)
        assert config.get_last_valid().timeout == config.get_last_valid().timeout == timeout
        if not text.startswith("timeout"):
            with pytest.raises(SetupError, match=f"Unknown key {text.split()[0]}"):
                config.load()
    assert parsed_texts == versions


def test_invalid_file_is_never_overwritten(config_path):
    config_path.write_text("timout = 3")
    with pytest.raises(SetupError, match="timout"):
        add_rule(config_path, HostRule("allowed_hosts", "a.example"))
    assert config_path.read_text() == "timout = 3"


def test_edit_writes_through_a_symlink(config_path, tmp_path):
    target = tmp_path / "dotfiles.toml"
    target.write_text("")
    target.chmod(0o644)
    config_path.symlink_to(target)
    add_rule(config_path, HostRule("denied_hosts", "a.example"))
    assert config_path.is_symlink()
    assert "a.example" in target.read_text()
    assert target.stat().st_mode & 0o777 == 0o644


def test_external_write_during_an_edit_is_preserved(config_path, monkeypatch):
    config_path.write_text("timeout = 3\n")
    original_fsync, external_writes = os.fsync, ["timeout = 4\n"]

    def fsync_with_external_write(descriptor):
        if external_writes:
            config_path.write_text(external_writes.pop())
        original_fsync(descriptor)

    monkeypatch.setattr("os.fsync", fsync_with_external_write)
    add_rule(config_path, HostRule("denied_hosts", "a.example"))
    assert tomllib.loads(config_path.read_text()) == {"timeout": 4, "policy": {"denied_hosts": ["a.example"]}}


def test_concurrent_edits_are_all_saved(config_path):
    hosts = {f"h{index}.example" for index in range(12)}
    threads = [threading.Thread(target=add_rule, args=(config_path, HostRule("allowed_hosts", host))) for host in hosts]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert set(ConfigFile(config_path).load().policy.allowed_hosts) == hosts
