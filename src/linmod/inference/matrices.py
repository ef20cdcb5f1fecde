"""The model matrix, its aliased columns and the contrasts, for people to look at. No fit ever builds them."""

from __future__ import annotations

from linmod.design.contrasts import Coding
from linmod.design.specification import names_variable, refers_to
from linmod.errors import LinmodError
from linmod.fit import Fit
from linmod.fitting.rows import Rows
from linmod.inference.submodels import alias_multiples
from linmod.printing import Table


def model_matrix(fit: Fit) -> Table:
    columns = fit.rows("model_matrix()").collect(Rows.model_matrix)
    return Table.from_matrix(columns.T, fit.names, index=fit.row_labels())


def alias(fit: Fit) -> Table:
    aliased = [name for name, is_aliased in zip(fit.names, fit.is_aliased, strict=True) if is_aliased]
    note = "Each row's column of the model matrix is the sum of these multiples of the others"
    note += ", and of the absorbed effects." if fit.absorbed else "."
    kept = [fit.names[column] for column in fit.kept]
    return Table.from_matrix(
        alias_multiples(fit)[:, fit.kept], kept, aliased, notes=[note if aliased else "No column is aliased."]
    )


def coding_of(fit: Fit, name: str) -> Coding:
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
    coding = coding_of(fit, factor)
    return Table.from_matrix(coding.matrix.copy(), coding.suffixes, coding.levels, labels="level")
