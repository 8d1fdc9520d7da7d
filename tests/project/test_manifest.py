"""The extension's manifest agrees with the host and the manual."""

import json

from pagegate.system.paths import get_extension_dir
from pagegate.version import __version__

MANIFEST = json.loads((get_extension_dir() / "manifest.json").read_text())


def test_manifest_version_equals_host_version():
    assert MANIFEST["version"] == __version__


def test_every_permission_is_documented():
    manual = (get_extension_dir().parent / "docs" / "browsers.md").read_text()
    assert [name for name in MANIFEST["permissions"] if f"`{name}`" not in manual] == []
