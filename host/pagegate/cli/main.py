"""Run one subcommand, and convert its exceptions to an error message and an exit status."""

import os
import sys
from contextlib import suppress

from pagegate.cli.parser import build_parser
from pagegate.cli.terminal import EXIT_BROKEN_PIPE, EXIT_INTERRUPTED, EXIT_SETUP_ERROR, print_error, report_failure
from pagegate.core.errors import Failure, SetupError
from pagegate.system.runtime import tune_runtime


def main() -> None:
    tune_runtime()
    options = build_parser().parse_args()
    try:
        exit_status = options.run(options) or 0
        sys.stdout.flush()
    except Failure as failure:
        exit_status = report_failure(failure.code, failure.message)
    except KeyboardInterrupt:
        exit_status = EXIT_INTERRUPTED
    except BrokenPipeError:
        exit_status = EXIT_BROKEN_PIPE
    except SetupError as error:
        print_error(str(error))
        exit_status = EXIT_SETUP_ERROR
    except OSError as error:
        print_error(f"{error.filename}: {error.strerror}" if error.filename else str(error))
        exit_status = EXIT_SETUP_ERROR
    for stream in (sys.stdout, sys.stderr):
        with suppress(OSError):
            stream.flush()
    os._exit(exit_status)  # A thread may be blocked on stdin, and interpreter finalization is slow.
