"""Files in earlier versions of the format, brought up to the current one a version at a time."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeAlias

from linmod.saving.damage import damage
from linmod.saving.format import VERSION

Json: TypeAlias = dict[str, Any]


def migrate(document: Json, version: int) -> Json:
    """`document`, which is in `version`, in the current version. The original is left as it is, for its checksum."""
    for old in range(version, VERSION):
        document = _MIGRATIONS[old](document) | {"version": old + 1}
    return document


def _from_version_1(document: Json) -> Json:
    """Version 1 found aliased columns by their stored precision, and such a model's submodels must go on doing so.

    It also had no time zones, value labels or names of contrasts, which is what those entries' defaults say.
    """
    if not isinstance(basis := document.get("basis"), dict):
        raise damage("basis", "must be an object")
    return document | {"basis": basis | {"rank_rule": "stored precision", "grids": None}}


_MIGRATIONS: dict[int, Callable[[Json], Json]] = {1: _from_version_1}
