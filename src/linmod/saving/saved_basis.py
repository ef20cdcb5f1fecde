"""The working basis in a saved model. The file calls base columns quantities, centres shifts, and subterms products."""

from __future__ import annotations

import math

import numpy as np
from msgspec.structs import asdict

from linmod.basis.centring import Centring
from linmod.basis.value_grids import ValueGrid
from linmod.basis.working_basis import Basis, plan_of
from linmod.design.schema import Schema
from linmod.formula import to_json
from linmod.saving.damage import check_length, damage
from linmod.saving.format import SavedBaseColumn, SavedBasis, SavedGrid, SavedPower, SavedSubterm


def describe_basis(basis: Basis) -> SavedBasis:
    return SavedBasis(
        quantities=_base_columns(basis.schema, basis.centring),
        shifts=np.array(basis.centres),
        scales=None if basis.scales is None else np.array(basis.scales),
        products=_subterms(basis.centring),
        rank_rule="stored precision" if basis.is_format_1 else "grids",
        grids=[SavedGrid(**grid._asdict()) for grid in basis.grids] if basis.grids else None,
    )


def restore_basis(saved: SavedBasis, schema: Schema) -> Basis:
    plan = plan_of(schema)
    # The saved matrices would be nonsense in another basis. A release that chooses a different one must convert them.
    if saved.quantities != _base_columns(schema, plan.centring):
        raise damage("basis.quantities", "are not those of the terms")
    if saved.products != _subterms(plan.centring):
        raise damage("basis.products", "are not those of the terms")
    scales = None if saved.scales is None else saved.scales.tolist()
    if scales and (scales[0] != 1 or any(math.frexp(scale)[0] != 0.5 for scale in scales)):
        raise damage("basis.scales", "must be powers of two, beginning with 1")
    grids = None
    if saved.grids is not None:
        check_length("basis.grids", len(saved.grids), len(saved.quantities))
        grids = [ValueGrid(**asdict(grid)) for grid in saved.grids]
    return Basis(plan, saved.shifts.tolist(), scales, grids=grids, is_format_1=saved.rank_rule == "stored precision")


def _base_columns(schema: Schema, centring: Centring) -> list[SavedBaseColumn]:
    """The columns of numbers that are multiplied to give the model's columns. The response is left out."""
    return [SavedBaseColumn(to_json(schema.inputs[index].node), column) for index, column in centring.base_columns[1:]]


def _subterms(centring: Centring) -> list[SavedSubterm]:
    """Each product of base columns, with the working columns that share it."""
    positions = {base_column: position for position, base_column in enumerate(centring.base_columns)}
    subterms = [
        SavedSubterm(
            sorted(subterm.columns.tolist()),
            [SavedPower(positions[column], power, column in centred) for column, power in subterm.monomial],
        )
        for subterm, centred in zip(centring.subterms, centring.centred, strict=True)
    ]
    return sorted(subterms, key=lambda subterm: subterm.columns)
