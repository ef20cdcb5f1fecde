"""The part of a saved model that defines its working basis, in which all its matrices are expressed."""

from __future__ import annotations

import math
from typing import Any

from linmod.basis.evidence import ValueGrid
from linmod.basis.working_basis import Basis, plan_of
from linmod.design.schema import Schema
from linmod.formula import to_json
from linmod.saving.entries import Entry


def describe_basis(basis: Basis) -> dict[str, Any]:
    grids = [grid._asdict() for grid in basis.grids] if basis.grids else None
    return {
        "quantities": _quantities(basis.schema),
        "shifts": basis.centres,
        "scales": basis.scales,
        "products": _products(basis.schema),
    } | ({} if basis.is_format_1 else {"grids": grids})


def restore_basis(entry: Entry, schema: Schema) -> Basis:
    # The numbers would be nonsense in another basis. A release that chooses a different one must convert them.
    for name, expected in (("quantities", _quantities(schema)), ("products", _products(schema))):
        if entry[name].value != expected:
            raise entry[name].fault("are not those of the terms")
    count = len(plan_of(schema).centring.base_columns)
    scales = entry["scales"].vector(count).tolist() if entry["scales"].optional() else None
    if scales and (scales[0] != 1 or any(math.frexp(scale)[0] != 0.5 for scale in scales)):
        raise entry["scales"].fault("must be powers of two, beginning with 1")
    basis = Basis(plan_of(schema), entry["shifts"].vector(count).tolist(), scales)
    if "grids" not in entry.members():
        basis.is_format_1 = True
    elif entry["grids"].optional():
        basis.grids = list(map(_restore_grid, entry["grids"].items(count - 1)))
    return basis


def _restore_grid(entry: Entry) -> ValueGrid:
    least, noise = entry["least"].number(least=0), entry["noise"].number(least=0)
    return ValueGrid(least, noise, entry["low"].number(), entry["high"].number())


def _quantities(schema: Schema) -> list[dict[str, Any]]:
    """The columns of numbers that are multiplied to give the model's columns, after the response."""
    inputs, base_columns = schema.inputs, plan_of(schema).centring.base_columns[1:]
    return [{"expression": to_json(inputs[index].node), "column": column} for index, column in base_columns]


def _products(schema: Schema) -> list[dict[str, Any]]:
    """The numeric part of each working column, for the columns that share it."""
    centring = plan_of(schema).centring
    positions = {base_column: position for position, base_column in enumerate(centring.base_columns)}
    products: list[dict[str, Any]] = [
        {
            "columns": sorted(subterm.columns.tolist()),
            "powers": [
                {"quantity": positions[base_column], "power": power, "shifted": base_column in centred}
                for base_column, power in subterm.monomial
            ],
        }
        for subterm, centred in zip(centring.subterms, centring.centred, strict=True)
    ]
    return sorted(products, key=lambda product: product["columns"])
