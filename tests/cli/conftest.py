import os
import pty
import signal
import subprocess
from functools import partial

import pytest

from support.host import PAGEGATE
from support.site import FILLER_HTML, Response

LONG_PAGE = Response("<main>" + "".join(f"<p>Line {index}.</p>{FILLER_HTML}" for index in range(2000)))


class PseudoTerminal:
    def __init__(self):
        self.parent_fd, self.child_fd = pty.openpty()

    def write(self, text):
        os.write(self.parent_fd, text.encode())

    def read_until(self, expected_text):
        output = b""
        while expected_text.encode() not in output:
            output += os.read(self.parent_fd, 1000)
        return output.decode()


@pytest.fixture
def terminal():
    terminal = PseudoTerminal()
    yield terminal
    os.close(terminal.parent_fd)
    os.close(terminal.child_fd)


@pytest.fixture
def spawn_command(host):
    """A function that starts `pagegate` without waiting for it."""

    def spawn(*arguments, **streams):
        streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | streams
        reset_sigint = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)  # A background job inherits SIG_IGN.
        return subprocess.Popen([PAGEGATE, *arguments], env=host.env, text=True, preexec_fn=reset_sigint, **streams)

    return spawn


@pytest.fixture
def long_page_url(site):
    """A page with the paragraphs "Line 0." to "Line 1999.", which spans several windows."""
    return site.add("/", LONG_PAGE)
