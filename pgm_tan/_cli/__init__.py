"""The ``pgm-tan`` command. Until a command runs, nothing heavier than typer is imported."""

import gc
import os
import sys
from collections.abc import Sequence

from pgm_tan._cli import console

_INTERRUPTED = 130  # as a shell reports Ctrl-C


def program() -> int:
    """Run `main` as a process, with less garbage collection: a fifth of a short command's time."""
    gc.set_threshold(200_000)  # importing makes many objects and no garbage
    status = main()
    gc.freeze()  # so that exiting does not collect once more
    return status


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one command and return its exit status, turning a user's mistake into one message."""
    try:
        with console.attached():
            status = _run(arguments)
            sys.stdout.flush()
            return status
    except KeyboardInterrupt:
        return _INTERRUPTED
    except BrokenPipeError:
        # Python flushes once more on its way out, and would complain again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except MemoryError:
        console.note("Error: Out of memory. Use fewer rows, or a folder of Parquet files.")
    except (ValueError, TypeError, OSError, ImportError) as error:
        console.note(f"Error: {error}")
    return 1


def _run(arguments: Sequence[str] | None) -> int:
    from pgm_tan._cli.commands import app

    try:
        app(arguments, prog_name="pgm-tan")
    except SystemExit as stop:
        return int(stop.code or 0)
    return 0
