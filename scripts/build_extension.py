"""Build the extension's store archives: python3 scripts/build_extension.py [OUTPUT_DIR]"""

import json
from argparse import ArgumentParser
from pathlib import Path
from typing import Any, NamedTuple
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

PROJECT_DIR = Path(__file__).resolve().parents[1]
EXTENSION_DIR = PROJECT_DIR / "extension"
REGULAR_FILE_MODE = 0o100644


class ManifestExclusions(NamedTuple):
    keys: set[str]
    background_keys: set[str]
    permissions: set[str]


# The unpacked manifest serves both browser families. Each store rejects the other family's entries, and `key`.
EXCLUSIONS_BY_FAMILY = frozendict(
    chromium=ManifestExclusions(
        keys={"key", "browser_specific_settings"},
        background_keys={"scripts"},
        permissions={"contextualIdentities", "sessions", "webRequestBlocking"},
    ),
    firefox=ManifestExclusions(
        keys={"key", "minimum_chrome_version"},
        background_keys={"service_worker"},
        permissions={"declarativeNetRequest", "webRequestAuthProvider"},
    ),
)


def build_store_manifest(family: str) -> dict[str, Any]:
    manifest, excluded = json.loads((EXTENSION_DIR / "manifest.json").read_bytes()), EXCLUSIONS_BY_FAMILY[family]
    background = {key: value for key, value in manifest["background"].items() if key not in excluded.background_keys}
    permissions = [name for name in manifest["permissions"] if name not in excluded.permissions]
    kept = {key: value for key, value in manifest.items() if key not in excluded.keys}
    return kept | {"background": background, "permissions": permissions}


def read_extension_files() -> dict[str, bytes]:
    """Omit hidden files, type declarations, and the _metadata directory that Chromium adds to a loaded extension."""
    names = sorted(file.relative_to(EXTENSION_DIR).as_posix() for file in EXTENSION_DIR.rglob("*") if file.is_file())
    return {
        name: (EXTENSION_DIR / name).read_bytes()
        for name in names
        if not (name.startswith("_metadata/") or name.endswith(".d.ts") or "/." in f"/{name}")
    }


def build_archive(family: str, output_dir: Path) -> Path:
    manifest = build_store_manifest(family)
    files = read_extension_files() | {"manifest.json": json.dumps(manifest, indent=2).encode()}
    archive_path = output_dir / f"pagegate-{family}-{manifest['version']}.zip"
    with ZipFile(archive_path, "w") as archive:
        for name, data in files.items():
            entry = ZipInfo(name)  # Its default timestamp is constant, which makes the build reproducible.
            entry.external_attr = REGULAR_FILE_MODE << 16
            archive.writestr(entry, data, ZIP_DEFLATED)
    return archive_path


def main() -> None:
    parser = ArgumentParser(description="Build the extension's store archives.")
    parser.add_argument("output_dir", nargs="?", type=Path, default=PROJECT_DIR / "dist", help="default: dist")
    output_dir = parser.parse_args().output_dir
    try:
        output_dir.mkdir(parents=True, exist_ok=True)
        for family in EXCLUSIONS_BY_FAMILY:
            print(build_archive(family, output_dir))
    except OSError as error:
        parser.exit(1, f"{error.filename}: {error.strerror}\n")


if __name__ == "__main__":
    main()
