"""The `linmod` command. Nothing heavy is imported until a command runs, so help and mistakes are answered at once."""

from linmod.cli.process import main

__all__ = ["main"]
