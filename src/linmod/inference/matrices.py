"""The model matrix and the contrasts, for people to look at. No fit ever builds them."""

from __future__ import annotations

from functools import partial

import numpy as np

from linmod.arrays import Floats
from linmod.basis.working_basis import Basis
from linmod.design.contrasts import Coding, refers_to
from linmod.design.specification import names_variable
from linmod.errors import LinmodError
from linmod.fit import Fit
from linmod.fitting.rows import Rows
from linmod.printing import Table


def model_matrix(fit: Fit) -> Table:
    size = len(fit.names)
    columns = partial(_columns, fit.basis.uncentred(), fit.basis.cell_sums.expand(np.eye(size + 1, size)))
    return Table.from_matrix(fit.scanner("model_matrix()").collect(columns).T, fit.names, index=fit.row_labels())


def _columns(basis: Basis, identity: Floats, rows: Rows) -> Floats:
    return basis.block(rows.frame).times(identity) + 0.0  # no negative zeros


def _coding_of(fit: Fit, name: str) -> Coding:
    variables, codings = fit.terms.variables, fit.schema.codings
    for matches in (names_variable, refers_to):
        for index, coding in codings.items():
            if isinstance(name, str) and matches(name, variables[index]):
                return coding
    factors = ", ".join(coding.label for coding in codings.values())
    raise LinmodError(
        f"{name!r} is not a factor in the model. " + (f"Its factors are: {factors}." if factors else "It has none.")
    )


def contrasts(fit: Fit, factor: str) -> Table:
    coding = _coding_of(fit, factor)
    return Table.from_matrix(coding.matrix.copy(), coding.suffixes, coding.levels, labels="level")
