"""Interpreter, garbage collector and allocator tuning."""

import gc
import os
import sys
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
lazy import ctypes

# markdownify imports Beautiful Soup, which imports any of these that are installed: up to 14 MB that we never use.
_BLOCKED_MODULES = ("soupsieve", "html5lib", "cchardet", "chardet", "charset_normalizer")

_cleanup_stack: ContextVar[ExitStack | None] = ContextVar("cleanup_stack", default=None)


def tune_runtime() -> None:
    """Call before numpy is imported, and only in Pagegate's own processes: the library must not alter its caller's."""
    gc.set_threshold(10_000)  # Imports and calls allocate thousands of objects, and few of them form cycles.
    warnings.filterwarnings("ignore", "The soupsieve package is not installed")
    for name in _BLOCKED_MODULES:
        sys.modules.setdefault(name, None)  # type: ignore[arg-type]  # None makes the import raise ImportError.
    if "OPENBLAS_NUM_THREADS" not in os.environ:
        # Prevents numpy's unused thread pool. `putenv` leaves `os.environ` unchanged, so a browser that is launched
        # with a copy of it does not inherit the variable.
        os.putenv("OPENBLAS_NUM_THREADS", "1")


@contextmanager
def defer_cleanup() -> Iterator[ExitStack]:
    """Yield a stack of callbacks that run when the outermost such block exits. Until then, `gc` is disabled.

    Otherwise the collector rescans a page's growing tree for a quarter of the conversion time, and frees nothing.
    """
    if outer_stack := _cleanup_stack.get():
        yield outer_stack
        return
    with ExitStack() as stack:
        stack.callback(_cleanup_stack.reset, _cleanup_stack.set(stack))
        if gc.isenabled():
            gc.disable()
            stack.callback(gc.enable)
        yield stack


def release_memory() -> None:
    """Return freed heap memory to the operating system, which glibc does only on request."""
    gc.collect()
    if sys.platform == "linux" and (malloc_trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        malloc_trim(0)
