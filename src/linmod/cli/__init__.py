"""The `linmod` command. Nothing heavy is imported until a command runs, so help and mistakes are answered at once."""

import sys
from collections.abc import Sequence
from typing import NoReturn

_INTERRUPTED = 130  # what a shell reports for a program that SIGINT has ended


def main(arguments: Sequence[str] | None = None) -> NoReturn:
    """Run the command and exit: with 0 on success, 1 for bad input and 2 for bad usage."""
    try:
        from linmod.cli.process import run  # here, so that Ctrl-C is caught during the imports too

        run(arguments)
    except KeyboardInterrupt:
        sys.exit(_INTERRUPTED)
