"""What linmod adds to click's commands: examples, headings among the options, and a quick start."""

from __future__ import annotations

import gc
import importlib
import sys
from collections.abc import Sequence
from typing import Any

import click

from linmod.cli.flags import Flag


class _WithExamples(click.Command):
    def __init__(self, *arguments: Any, examples: Sequence[str], **settings: Any) -> None:
        super().__init__(*arguments, **settings)
        self.examples = examples

    def format_epilog(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Examples"):
            formatter.write("".join(f"  {ctx.command_path} {example}\n" for example in self.examples))


class Subcommand(_WithExamples):
    """A command that also takes `flags`."""

    def __init__(self, *arguments: Any, flags: Sequence[Flag], **settings: Any) -> None:
        super().__init__(*arguments, **settings)
        self.params.extend(flags)

    def invoke(self, ctx: click.Context) -> Any:
        _import_library()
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
