"""Atomic file writes."""

import os
import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path


def write_atomically(
    path: Path, data: bytes, *, overwrite: bool = True, precondition: Callable[[], bool] | None = None
) -> bool:
    """Return whether `path` was written. After a crash or a full disk, its previous content is intact.

    A new file gets mode 0600, and an existing file keeps its mode. `precondition` is checked just before the rename.
    """
    descriptor, name = tempfile.mkstemp(dir=path.parent, prefix=".pagegate-")
    temporary_path = Path(name)
    try:
        with os.fdopen(descriptor, "wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        if precondition and not precondition():
            return False
        if overwrite:
            with suppress(FileNotFoundError):
                temporary_path.chmod(path.stat().st_mode)
            temporary_path.replace(path)
        else:
            path.hardlink_to(temporary_path)  # Unlike a rename, this fails if `path` exists.
        return True
    finally:
        temporary_path.unlink(missing_ok=True)
