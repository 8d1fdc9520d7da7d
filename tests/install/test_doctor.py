"""Break one component, assert that `pagegate doctor` reports only that one, and apply the remedy that it gives."""

import json
import shutil

import pytest

from support.host import NO_BROWSER

CHROME_MANIFEST = ".config/google-chrome/NativeMessagingHosts/pagegate.json"


def install_with_chrome(user):
    user.add_executable("google-chrome")
    user.check_output("install")
    return user


@pytest.fixture
def user(user):
    """An installation for one test, which may break or replace its host."""
    return install_with_chrome(user)


@pytest.fixture(scope="module")
def _module_user(create_user):
    with create_user() as user:
        yield install_with_chrome(user)


@pytest.fixture
def shared_user(_module_user):
    """An installation whose host keeps running between tests. Tests must undo all changes except to the config."""
    _module_user.configure(NO_BROWSER)
    return _module_user


def get_failures(user):
    results = user.run_doctor().items()
    return {name: f"{result['detail']} {result['mend']}" for name, result in results if result["state"] == "broken"}


def get_only_failure(user, expected_name):
    failures = get_failures(user)
    assert list(failures) == [expected_name], failures
    return failures[expected_name]


def start_patched_host(user, source_dir, relative_path, old_text, new_text):
    file = source_dir / "host/pagegate" / relative_path
    assert old_text in file.read_text()
    file.write_text(file.read_text().replace(old_text, new_text))
    user.env["PYTHONPATH"] = str(source_dir / "host")
    user.check_output("start")
    del user.env["PYTHONPATH"]


def test_working_installation_passes(shared_user):
    states = {name: result["state"] for name, result in shared_user.run_doctor().items()}
    passed = dict.fromkeys(["config", "host", "token", "manifest", "relay", "read"], "ok")
    assert states == passed | {"extension": "note", "render": "skipped", "headless": "skipped"}
    assert shared_user.list_relay_pids() == []


def test_missing_extension_is_reported_with_its_setup_steps(shared_user):
    output = shared_user.check_output("doctor")
    assert f"{shared_user.home}/extension\n" in output
    assert '"Allow in Incognito"' in output
    assert output.endswith("No check failed.\n")


def test_misspelled_config_key_fails_the_config_check(shared_user):
    shared_user.configure("timeuot = 3\n")
    assert "Did you mean timeout?" in get_only_failure(shared_user, "config")
    assert shared_user.run("doctor").stdout.endswith("Failed checks: config.\n")


def test_deliberately_disabled_components_are_notes(user):
    user.configure("enabled = false\n")
    user.check_output("start")
    with user.owner() as owner:
        owner.call("configure", paused=True)
    results = user.run_doctor()
    assert "enabled is false" in results["config"]["detail"]
    assert [results[name]["state"] for name in ("config", "host", "read")] == ["note", "note", "skipped"]


def test_port_in_use_fails_the_host_check(user, site):
    user.config_file.write_text(f"port = {site.server_port}\n")
    assert f"Set another port in {user.config_file}" in get_only_failure(user, "host")


def test_host_of_another_version_fails_the_host_check(user, source_dir):
    start_patched_host(user, source_dir, "version.py", '= "', '= "0.0.')
    assert "pagegate stop" in get_only_failure(user, "host")
    user.check_output("stop")
    assert get_failures(user) == {}


def test_import_error_in_extraction_fails_the_read_check(user, source_dir):
    start_patched_host(user, source_dir, "extraction/__init__.py", "\nfrom ", "\nfrom missing_")
    assert "host.log" in get_only_failure(user, "read")


@pytest.mark.parametrize(
    ("check_name", "corrupt_token"),
    [
        ("token", lambda state_dir: (state_dir / "token").write_text("another")),
        ("token", lambda state_dir: (state_dir / "token").chmod(0o644)),
        ("host", lambda state_dir: (state_dir / "owner-token").unlink()),
    ],
    ids=["modified", "world-readable", "owner token missing"],
)
def test_restart_repairs_a_token_failure(shared_user, check_name, corrupt_token):
    shared_user.check_output("start")
    corrupt_token(shared_user.home)
    try:
        assert "pagegate stop" in get_only_failure(shared_user, check_name)
    finally:
        shared_user.check_output("stop")
    assert get_failures(shared_user) == {}


def test_install_repairs_each_corrupt_file(shared_user):
    manifest, launcher = shared_user.home_dir / CHROME_MANIFEST, shared_user.home / "native-host"
    registrations_file = shared_user.home / "registrations.json"

    def edit_manifest(**changes):
        manifest.write_text(json.dumps(json.loads(manifest.read_text()) | changes))

    def replace_launcher_exec(replacement):
        launcher.write_text(launcher.read_text().replace("exec ", replacement))

    # One loop instead of parameters: each iteration's doctor run also verifies the previous repair.
    for check_name, corrupt_file, expected_error in [
        ("manifest", manifest.unlink, "is missing"),
        ("manifest", lambda: manifest.write_text("[]"), "JSON object"),
        ("manifest", lambda: edit_manifest(path="/moved"), 'has path "/moved"'),
        ("manifest", lambda: edit_manifest(allowed_origins=["chrome-extension://another/"]), "has allowed_origins"),
        ("manifest", lambda: registrations_file.write_text('[["chrome"'), "registrations.json is corrupt. Run"),
        ("relay", launcher.unlink, "No such file"),
        ("relay", lambda: launcher.chmod(0o600), "Permission denied"),
        ("relay", lambda: replace_launcher_exec("exec /deleted"), "/deleted"),
        ("relay", lambda: replace_launcher_exec("echo Welcome; exec "), "prints text"),
        ("extension", (shared_user.home / "extension/icons/16.png").unlink, "differs"),
    ]:
        corrupt_file()
        try:
            failure = get_only_failure(shared_user, check_name)
        finally:
            shared_user.check_output("install")
        assert expected_error in failure
        assert "`pagegate install`" in failure
    assert get_failures(shared_user) == {}


def test_additional_unregistered_browser_is_a_note(shared_user):
    firefox = shared_user.add_executable("firefox")
    try:
        assert "pagegate install --browser firefox" in shared_user.check_output("doctor")
    finally:
        firefox.unlink()


def test_no_registration_fails_the_manifest_check(user):
    user.check_output("uninstall")
    assert "is missing" in get_only_failure(user, "manifest")


@pytest.mark.browser
def test_headless_check_passes_only_with_a_working_chromium_path(user):
    user.add_system_path()
    for executable, expected_error in [
        ("/nonexistent/chrome", "is not an executable"),
        (user.bin_dir / "google-chrome", "chromium_path"),
    ]:
        user.configure(f'chromium_path = "{executable}"\n')
        assert expected_error in get_only_failure(user, "headless")
    user.configure(f'chromium_path = "{shutil.which("chromium")}"\n')
    assert user.run_doctor()["headless"]["state"] == "ok"


@pytest.mark.browser
def test_missing_driver_library_fails_the_headless_check(user):
    node = user.add_executable("node", "echo 'error while loading shared libraries: libatomic.so.1' >&2; exit 127")
    user.env["PLAYWRIGHT_NODEJS_PATH"] = str(node)
    user.configure("")
    assert "apt install libatomic1" in get_only_failure(user, "headless")
