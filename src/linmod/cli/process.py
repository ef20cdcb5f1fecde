"""How the command behaves as a process: its streams, its messages and its exit status."""

from __future__ import annotations

import io
import os
import re
import signal
import sys
import warnings
from collections.abc import Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import NoReturn

import click

from linmod.cli.commands import program
from linmod.cli.flags import MODEL, READING
from linmod.errors import LinmodError, LinmodWarning, escape_controls

_PIPE_CLOSED = 141  # what a shell reports for a program that SIGPIPE has ended


def run(arguments: Sequence[str] | None) -> NoReturn:
    for name in ("stdin", "stdout"):
        if getattr(sys, name) is None:  # closed by whatever started the process
            setattr(sys, name, Path(os.devnull).open("r+"))  # noqa: SIM115
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    with warnings.catch_warnings(), ExitStack() as undo:
        undo.callback(signal.signal, signal.SIGTERM, signal.signal(signal.SIGTERM, _exit_on_signal))
        if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
            undo.callback(signal.signal, signal.SIGINT, signal.signal(signal.SIGINT, partial(_interrupt, undo)))
        warnings.simplefilter("default", LinmodWarning)
        warnings.showwarning = _show_warning
        sys.exit(_status_of(list(sys.argv[1:] if arguments is None else arguments)))


def _status_of(arguments: list[str]) -> int:
    # Not `program.main`, which says "Aborted!", and on Windows expands the * in a formula as if it named files.
    try:
        with program.make_context("linmod", arguments.copy(), obj=arguments) as context:
            program.invoke(context)
    except click.exceptions.Exit as request:
        return request.exit_code
    except click.ClickException as error:
        error.show()
        return error.exit_code
    except LinmodError as error:
        return _fail(str(error) + _flag_hint(str(error)))
    except MemoryError:
        return _fail("There is not enough memory. Use fewer terms or levels, or a format that is streamed.")
    except BrokenPipeError:
        _discard_output()
        return _PIPE_CLOSED
    except OSError as error:
        _discard_output()
        return _fail(f"{error.strerror or error}{f': {error.filename}' if error.filename else ''}.")
    return 0


def _fail(message: str) -> int:
    click.echo(f"Error: {escape_controls(message)}", err=True)
    return 1


def _flag_hint(message: str) -> str:
    """The library's messages name its options as Python spells them."""
    names = [flag.name for flag in (*MODEL, *READING) if re.search(f"`{flag.name}`|\\b{flag.name}=", message)]
    return f"\nOn the command line, use {' or '.join(f'--{name}' for name in names)}." if names else ""


def _exit_on_signal(number: int, _frame: object) -> NoReturn:
    """Leave by an exception, which removes any unfinished file on its way."""
    sys.exit(128 + number)


def _interrupt(undo: ExitStack, number: int, frame: object) -> NoReturn:
    """Exit again at the end, since a library that is loading may turn the interrupt into an error of its own."""
    undo.callback(_exit_on_signal, number, frame)
    raise KeyboardInterrupt


def _show_warning(message: Warning | str, *_: object, **__: object) -> None:
    click.echo(f"Warning: {escape_controls(' '.join(str(message).split()))}", err=True)


def _discard_output() -> None:
    """Python flushes standard output as it exits, and would complain of the same failure again."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
