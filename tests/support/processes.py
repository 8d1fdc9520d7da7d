"""Find the processes that belong to one host under test."""

from contextlib import suppress

import psutil


def list_processes(host, module="pagegate."):
    matches = []
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            is_match = any(argument.startswith(module) for argument in process.cmdline())
            if is_match and process.environ().get("PAGEGATE_HOME") == str(host.home):
                matches.append(process)
    return matches


def list_workers(host):
    return list_processes(host, "pagegate.workers")


def has_exited(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True
