"""Results on standard output, in each format."""

from __future__ import annotations

import json
import sys
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from linmod.printing import Table


def show(text: object) -> None:
    """Text for a person, in the console's encoding."""
    sys.stdout.write(str(text).removesuffix("\n") + "\n")
    sys.stdout.flush()


def emit(text: str) -> None:
    """Text for a program, which is UTF-8 whatever the console, so that no character is lost."""
    sys.stdout.buffer.write(text.encode(errors="backslashreplace"))
    sys.stdout.buffer.flush()


def emit_json(value: Any) -> None:
    emit(json.dumps(value, indent=2, ensure_ascii=False, default=str) + "\n")


def show_table(table: Table, form: str) -> None:
    if form == "text":
        show(table)
    elif form in ("markdown", "latex"):
        emit((table.to_markdown() if form == "markdown" else table.to_latex()).removesuffix("\n") + "\n")
    else:
        emit(table.to_csv() if form == "csv" else table.to_json(indent=2) + "\n")
        show_notes(table)


def show_notes(table: Table) -> None:
    """CSV and JSON have no place for a table's notes, so they become messages."""
    for note in table.notes:
        click.echo(note, err=True)
