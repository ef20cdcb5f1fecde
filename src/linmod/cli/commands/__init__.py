"""The commands, each with its arguments and help in a file of its own. The library does the work."""

import importlib

import click

import linmod
from linmod.cli.program import Program

# In the order of --help. The command `fit` is the function `fit` in fit_command.py, and so on.
_NAMES = (
    "fit",
    "anova",
    "manova",
    "means",
    "test",
    "estimate",
    "effects",
    "step",
    "table",
    "predict",
    "cv",
    "influence",
    "levene",
    "boxcox",
    "alias",
    "plot",
    "report",
    "columns",
)


@click.group(
    cls=Program,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
    examples=[
        "columns mites.csv",
        'fit mites.csv "abundance ~ WatrCont + Topo" --explain --save model.json',
        "predict model.json new.csv --interval prediction -o predicted.csv",
        "fit --help",
    ],
)
@click.version_option(linmod.__version__, message="linmod %(version)s")
def program() -> None:
    """Linear models with R's formulas, numbers and printouts.

    DATA is a file, a folder, a quoted pattern such as "sales/*.parquet", or - for standard input.
    """


for _name in _NAMES:
    program.add_command(getattr(importlib.import_module(f"{__name__}.{_name}_command"), _name))
