"""How the command behaves as a process: its streams, its messages and its exit status."""

from __future__ import annotations

import io
import os
import sys
import warnings
from collections.abc import Sequence
from typing import NoReturn

import click

from linmod.cli.commands import program
from linmod.errors import LinmodError, LinmodWarning

# What a shell reports for a program that SIGINT or SIGPIPE has ended.
_INTERRUPTED, _PIPE_CLOSED = 130, 141


def main(arguments: Sequence[str] | None = None) -> NoReturn:
    """Run the command and exit: with 0 on success, 1 for bad input and 2 for bad usage."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    with warnings.catch_warnings():
        warnings.simplefilter("default", LinmodWarning)
        warnings.showwarning = _show_warning
        sys.exit(_status_of(list(sys.argv[1:] if arguments is None else arguments)))


def _status_of(arguments: list[str]) -> int:
    # Not `program.main`, which says "Aborted!", and on Windows expands the * in a formula as if it named files.
    try:
        with program.make_context("linmod", arguments) as context:
            program.invoke(context)
    except click.exceptions.Exit as request:
        return request.exit_code
    except click.ClickException as error:
        error.show()
        return error.exit_code
    except LinmodError as error:
        return _fail(str(error))
    except MemoryError:
        return _fail("There is not enough memory. Use fewer terms or levels, or a format that is streamed.")
    except KeyboardInterrupt:
        return _INTERRUPTED
    except BrokenPipeError:
        _discard_output()
        return _PIPE_CLOSED
    except OSError as error:
        _discard_output()
        return _fail(str(error))
    return 0


def _fail(message: str) -> int:
    click.echo(f"Error: {message}", err=True)
    return 1


def _show_warning(message: Warning | str, *_: object, **__: object) -> None:
    click.echo(f"Warning: {' '.join(str(message).split())}", err=True)


def _discard_output() -> None:
    """Python flushes standard output as it exits, and would complain of the same failure again."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
