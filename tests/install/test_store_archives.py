"""scripts/build_extension.py."""

import json
import subprocess
import sys
from pathlib import Path
from zipfile import ZipFile

import pytest

from pagegate.install.manifests import get_chromium_extension_id
from pagegate.version import __version__

CHROMIUM_PERMISSIONS = {"declarativeNetRequest", "webRequestAuthProvider"}
FIREFOX_PERMISSIONS = {"contextualIdentities", "sessions", "webRequestBlocking"}


def build_archives(source_dir, output_dir):
    command = [sys.executable, source_dir / "scripts/build_extension.py", output_dir]
    return list(map(Path, subprocess.check_output(command, text=True).splitlines()))


def read_archive(path):
    with ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


@pytest.fixture(scope="module")
def source_dir(copy_sources):
    """The sources, with a hidden file, a directory that the script cannot know, and every permission."""
    source_dir = copy_sources()
    (source_dir / "extension/.DS_Store").touch()
    (source_dir / "extension/added/nested").mkdir(parents=True)
    (source_dir / "extension/added/nested/script.js").touch()
    manifest_file = source_dir / "extension/manifest.json"
    manifest = json.loads(manifest_file.read_text())
    manifest["permissions"] = sorted({*manifest["permissions"], *CHROMIUM_PERMISSIONS, *FIREFOX_PERMISSIONS, "proxy"})
    manifest_file.write_text(json.dumps(manifest))
    return source_dir


@pytest.fixture(scope="module")
def archives(source_dir, tmp_path_factory):
    return build_archives(source_dir, tmp_path_factory.mktemp("archives"))


@pytest.fixture(scope="module")
def manifests(archives):
    return [json.loads(read_archive(archive)["manifest.json"]) for archive in archives]


def test_archive_names_contain_the_version(archives):
    expected = [f"pagegate-{family}-{__version__}.zip" for family in ("chromium", "firefox")]
    assert [archive.name for archive in archives] == expected


def test_archives_contain_every_runtime_file(source_dir, archives, manifests):
    extension_dir = source_dir / "extension"
    scripts = {file.relative_to(extension_dir).as_posix() for file in extension_dir.rglob("*.js")}
    for archive, manifest in zip(archives, manifests, strict=True):
        assert scripts | set(manifest["icons"].values()) <= read_archive(archive).keys()


def test_archives_omit_hidden_files(archives):
    assert not any(".DS_Store" in read_archive(archive) for archive in archives)


def test_manifests_omit_the_other_familys_keys(manifests):
    chromium, firefox = manifests
    assert chromium["background"].keys() - firefox["background"].keys() == {"service_worker"}
    assert firefox["background"].keys() - chromium["background"].keys() == {"scripts"}
    assert firefox.keys() - chromium.keys() == {"browser_specific_settings"}


def test_manifests_omit_the_other_familys_permissions(manifests):
    chromium, firefox = (set(manifest["permissions"]) for manifest in manifests)
    assert (chromium - firefox, firefox - chromium) == (CHROMIUM_PERMISSIONS, FIREFOX_PERMISSIONS)
    assert "proxy" in chromium & firefox


def test_manifests_omit_the_pinned_key(manifests):
    assert not any("key" in manifest for manifest in manifests)


def test_archives_do_not_contain_the_unpacked_extension_id(archives):
    extension_id = get_chromium_extension_id().encode()
    assert [name for archive in archives for name, data in read_archive(archive).items() if extension_id in data] == []


def test_build_is_reproducible(source_dir, archives, tmp_path):
    (source_dir / "extension/icons/16.png").touch()
    rebuilt = build_archives(source_dir, tmp_path)
    assert len(rebuilt) == 2
    assert [archive.read_bytes() for archive in rebuilt] == [archive.read_bytes() for archive in archives]
