"""The copy of the extension that users load unpacked. The package's own path changes with the Python version."""

import shutil
import tempfile
from pathlib import Path

from filelock import FileLock

from pagegate.system import paths


def get_unpacked_dir() -> Path:
    return paths.get_state_dir() / "extension"


def is_unpacked_current() -> bool:
    """Whether the unpacked directory has an identical copy of every file of this release's extension."""
    source_dir, unpacked_dir = paths.get_extension_dir(), get_unpacked_dir()
    copies = {file: unpacked_dir / file.relative_to(source_dir) for file in source_dir.rglob("*") if file.is_file()}
    return all(copy.is_file() and copy.read_bytes() == file.read_bytes() for file, copy in copies.items())


def unpack_extension() -> bool:
    """Return True if an outdated copy was replaced. Browsers keep running that copy until the user reloads it."""
    unpacked_dir = get_unpacked_dir()
    with FileLock(unpacked_dir.with_suffix(".lock")):
        if is_unpacked_current():
            return False
        has_old_copy = unpacked_dir.exists()
        with tempfile.TemporaryDirectory(dir=unpacked_dir.parent, prefix=".pagegate-") as staging_dir:
            # Path.copy does not copy modes, so the copy of a read-only package is writable.
            new_copy = paths.get_extension_dir().copy(Path(staging_dir, "new"))
            if has_old_copy:
                unpacked_dir.rename(Path(staging_dir, "old"))
            new_copy.rename(unpacked_dir)
    return has_old_copy


def remove_unpacked_extension() -> None:
    if get_unpacked_dir().exists():
        shutil.rmtree(get_unpacked_dir())
