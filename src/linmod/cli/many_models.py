"""What the commands that fit many models share."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

import click

from linmod.cli.flags import split_list

if TYPE_CHECKING:
    from linmod.data import Dataset

responses_flag = click.option(
    "--responses", metavar="COLUMN,...", multiple=True, help="The responses, if the formula does not cbind() them."
)


def lists_responses(formula: str) -> bool:
    return re.match(r"\s*cbind\s*\(", formula) is not None


def listed_columns(given: Sequence[str], dataset: Dataset) -> list[str] | None:
    """The names in a flag that may be repeated, or None. A column's own name is not split at its commas."""
    return [name for each in given for name in ([each] if each in dataset.columns else split_list(each))] or None
