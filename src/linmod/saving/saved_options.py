"""The arguments of `lm` in a saved model."""

from __future__ import annotations

from typing import Any

from msgspec.structs import asdict

from linmod.errors import LinmodError
from linmod.formula import parse
from linmod.options import DEFAULTS, ROW_OPTIONS, NamedContrasts, Options, array_column
from linmod.saving.format import SavedNamedContrasts, SavedOptions

_BY_COLUMN = ("levels", "ordered", "baseline", "contrasts")


def describe_options(options: Options) -> SavedOptions:
    """Of an option that was an array, only the name of the column that held it is left."""
    values: dict[str, Any] = {name: getattr(options, name) for name in SavedOptions.__struct_fields__}
    for name in _BY_COLUMN:
        values[name] = dict(values[name])
    for column, contrast in options.contrasts:
        if isinstance(contrast, NamedContrasts):
            values["contrasts"][column] = SavedNamedContrasts(contrast.names, contrast.rows, contrast.levels)
    return SavedOptions(**values)


def restore_options(saved: SavedOptions) -> Options:
    values = asdict(saved)
    for name in ROW_OPTIONS:
        if values[name] is not None:
            parse(values[name])
    values["contrasts"] = {
        column: NamedContrasts(**asdict(contrast)).as_dict() if isinstance(contrast, SavedNamedContrasts) else contrast
        for column, contrast in saved.contrasts.items()
    }
    return DEFAULTS.with_changes(values)


def refuse_lost_arrays(options: Options) -> None:
    """Refuse a new fit with a loaded model's options, if one of them was an array, which the file did not keep."""
    for name in ROW_OPTIONS:
        if getattr(options, name) == f"`{array_column(name)}`" and array_column(name) not in options.arrays:
            raise LinmodError(
                f"This model was fitted with an array for {name}, which a saved model does not hold. "
                f"Give {name}= for the new rows, or {name}=None to do without."
            )
