"""The part of a saved model that defines its working basis, in which all its matrices are expressed."""

from __future__ import annotations

import math
from typing import Any

from linmod.basis.evidence import Grid
from linmod.basis.working_basis import Design, Structure
from linmod.formula import to_json
from linmod.saving.entries import Entry


def describe_basis(design: Design) -> dict[str, Any]:
    grids = [grid._asdict() for grid in design.grids] if design.grids else None
    return {
        "quantities": _quantities(design.structure),
        "shifts": design.shifts,
        "scales": design.scales,
        "products": _products(design.structure),
    } | ({} if design.is_format_1 else {"grids": grids})


def restore_basis(entry: Entry, structure: Structure) -> Design:
    # The numbers would be nonsense in another basis. A release that chooses a different one must convert them.
    for name, expected in (("quantities", _quantities(structure)), ("products", _products(structure))):
        if entry[name].value != expected:
            raise entry[name].fault("are not those of the terms")
    count = len(structure.shifting.atoms)
    scales = entry["scales"].vector(count).tolist() if entry["scales"].optional() else None
    if scales and (scales[0] != 1 or any(math.frexp(scale)[0] != 0.5 for scale in scales)):
        raise entry["scales"].fault("must be powers of two, beginning with 1")
    design = Design(structure, entry["shifts"].vector(count).tolist(), scales)
    if "grids" not in entry.members():
        design.is_format_1 = True
    elif entry["grids"].optional():
        design.grids = list(map(_restore_grid, entry["grids"].items(count - 1)))
    return design


def _restore_grid(entry: Entry) -> Grid:
    least, noise = entry["least"].number(least=0), entry["noise"].number(least=0)
    return Grid(least, noise, entry["low"].number(), entry["high"].number())


def _quantities(structure: Structure) -> list[dict[str, Any]]:
    """The columns of numbers that are multiplied to give the model's columns, after the response."""
    inputs, atoms = structure.framer.inputs, structure.shifting.atoms[1:]
    return [{"expression": to_json(inputs[index].node), "column": column} for index, column in atoms]


def _products(structure: Structure) -> list[dict[str, Any]]:
    """The numeric part of each working column, for the columns that share it."""
    shifting = structure.shifting
    positions = {atom: position for position, atom in enumerate(shifting.atoms)}
    products: list[dict[str, Any]] = [
        {
            "columns": sorted(piece.columns.tolist()),
            "powers": [
                {"quantity": positions[atom], "power": power, "shifted": atom in shifted}
                for atom, power in piece.monomial
            ],
        }
        for piece, shifted in zip(shifting.pieces, shifting.shifted, strict=True)
    ]
    return sorted(products, key=lambda product: product["columns"])
