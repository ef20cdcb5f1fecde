"""What linmod adds to click's commands: examples, headings among the options, and a quick start."""

from __future__ import annotations

import gc
import importlib
import sys
from collections.abc import Sequence
from typing import Any

import click

from linmod.cli.destination import output_of
from linmod.cli.flags import FORMATS, Destination, Flag

_OUTPUT = (
    click.Option(
        ["-o", "--output"],
        metavar="FILE",
        type=Destination(allow_dash=True),
        help="Write to this file, in the form that its name ends in, such as .docx, .tex or .csv.",
    ),
    click.Option(["--digits"], type=click.IntRange(1, 17), metavar="N", help="The significant digits in a document."),
)


class _WithExamples(click.Command):
    def __init__(self, *arguments: Any, examples: Sequence[str], **settings: Any) -> None:
        super().__init__(*arguments, **settings)
        self.examples = examples

    def format_epilog(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Examples"):
            formatter.write("".join(f"  {ctx.command_path} {example}\n" for example in self.examples))


class Subcommand(_WithExamples):
    """A command that also takes `flags`. If it prints tables, it can write them to a file instead."""

    def __init__(self, *arguments: Any, flags: Sequence[Flag], **settings: Any) -> None:
        super().__init__(*arguments, **settings)
        named = {parameter.name: parameter for parameter in self.params}
        forms = getattr(named["form"].type, "choices", ()) if "form" in named else ()
        self._prints_tables = tuple(forms) == FORMATS and "output" not in named
        if self._prints_tables:
            self.params.extend(option for option in _OUTPUT if option.name not in named)
        self.params.extend(flags)

    def invoke(self, ctx: click.Context) -> Any:
        _import_library()
        if not self._prints_tables:
            return super().invoke(ctx)
        values = {option.name: ctx.params.pop(str(option.name)) for option in _OUTPUT if option in self.params}
        with output_of(ctx, values["output"], values.get("digits")):
            return super().invoke(ctx)

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        sections: dict[str, list[tuple[str, str]]] = {"Options": []}
        for parameter in self.get_params(ctx):
            if isinstance(parameter, click.Option) and (record := parameter.get_help_record(ctx)):
                heading = f"{parameter.heading} options" if isinstance(parameter, Flag) else "Options"
                sections.setdefault(heading, []).append(record)
        for heading, records in sections.items():
            with formatter.section(heading):
                formatter.write_dl(records)


class Program(_WithExamples, click.Group):
    """The `linmod` command itself."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        """In the order in which they were added, not by the alphabet."""
        return list(self.commands)


def _import_library() -> None:
    """Import with the garbage collector off, and hide the modules from it: they live as long as the process."""
    if "linmod.model" not in sys.modules:
        gc.disable()
        for module in ("linmod.model", "linmod.data.files.formats"):
            importlib.import_module(module)
        gc.freeze()
        gc.enable()
