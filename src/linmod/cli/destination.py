"""The file that `-o` names, which is written whole when the command has succeeded."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

import click

from linmod.errors import LinmodError
from linmod.writing import replacing

if TYPE_CHECKING:
    from linmod.printing.typesetting import Typeset

_FORMS = {
    ".csv": "csv",
    ".tsv": "tsv",
    ".parquet": "parquet",
    ".json": "json",
    ".jsonl": "jsonl",
    ".txt": "text",
    ".md": "markdown",
    ".tex": "latex",
    ".html": "html",
    ".docx": "docx",
}
_FOR_ROWS_OF_DATA = ("tsv", "parquet", "jsonl")
_ROUNDED = ("markdown", "latex", "html", "docx")


@dataclass
class Output:
    """Where a command's results go, and what it has given so far if that is a file."""

    path: str | None = None  # None is standard output
    digits: int | None = None
    parts: list[Typeset | str] = field(default_factory=list)
    inputs: list[str | Path] = field(default_factory=list)  # the files that the output may not replace


def current_output() -> Output:
    """That of the running command."""
    context = click.get_current_context(silent=True)
    return (context and context.meta.get(__name__)) or Output()


@contextmanager
def output_of(context: click.Context, path: str | None, digits: int | None) -> Iterator[None]:
    """Settle the command's `form`, let it run, and then write what it has given."""
    output = context.meta[__name__] = Output(None if path == "-" else path, digits)
    if output.path and context.get_parameter_source("form") is click.core.ParameterSource.DEFAULT:
        context.params["form"] = form_of(output.path, without=_FOR_ROWS_OF_DATA)
    form = context.params["form"]
    if digits is not None and form not in _ROUNDED:
        raise click.UsageError(f"--digits is for documents: {', '.join(_ROUNDED)}. Give one as the --format.")
    if form == "docx":
        word_file(output.path)
    yield
    if output.path is None:
        return
    # Any argument that names a file, such as a saved model, is an input too.
    arguments = (each for value in context.params.values() for each in (value if isinstance(value, tuple) else [value]))
    named = (os.path.expanduser(each) for each in arguments if isinstance(each, str))  # noqa: PTH111 - never raises
    inputs = [*output.inputs, *filter(os.path.isfile, named)]
    if form == "docx":
        from linmod.printing.word import write_document

        write_document(output.parts, output.path, inputs)
    else:
        with replacing(output.path, inputs) as temporary:
            temporary.write_bytes("".join(map(str, output.parts)).encode(errors="backslashreplace"))


def form_of(path: str, without: tuple[str, ...] = ()) -> str:
    """The form that a file's name ends in."""
    forms = {suffix: form for suffix, form in _FORMS.items() if form not in without}
    if form := forms.get(Path(path).suffix.lower()):
        return form
    raise LinmodError(f"The name {path} does not say what to write. End it in {', '.join(forms)}, or give --format.")


def word_file(path: str | None) -> str:
    if path is None or path == "-":
        raise click.UsageError("A Word document needs a file. Name one, as in -o table.docx.")
    return path
