"""The entry point of the background host, which `pagegate.client.connection` spawns."""

import os

from pagegate.server.process import run_host
from pagegate.system.runtime import tune_runtime

tune_runtime()
os._exit(run_host(foreground=False))  # A normal exit would wait for the thread of a stalled DNS lookup.
