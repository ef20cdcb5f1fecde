"""Generalised variance inflation factors (Fox and Monette, 1992)."""

from __future__ import annotations

import numpy as np

from linmod.fit import Fit
from linmod.inference.submodels import log_inflation, term_columns
from linmod.printing import Coefficients, Table, framed

_HEADERS = ("GVIF", "Df", "GVIF^(1/(2*Df))")


def vif(fit: Fit) -> Table:
    """The inflation factors describe the predictors alone, so the kind of standard errors makes no difference.

    Aliased columns are left out, and a term with only aliased columns has an infinite factor on no degrees of freedom.
    """
    terms = fit.terms.terms
    groups = term_columns(fit.schema.column_terms[fit.kept], len(terms))
    logs = np.array([log_inflation(fit, group) for group in groups]).clip(min=0.0)
    df = np.array([len(each) for each in groups], int)
    with np.errstate(over="ignore"):
        gvif, adjusted = np.exp(2 * logs), np.exp(logs / np.maximum(df, 1))

    notes = []
    if aliased := [name for name, is_aliased in zip(fit.names, fit.is_aliased, strict=True) if is_aliased]:
        notes.append(f"Left out, as exact combinations of other columns: {', '.join(aliased)}.")
    if not fit.terms.intercept:
        notes.append("With no intercept, these also measure how far the predictors lie from zero.")
    if any(len(term.variables) > 1 for term in terms):
        notes.append("An interaction inflates the terms within it, by an amount that depends on centring and coding.")
    columns = {"term": [term.label for term in terms], "gvif": gvif, "df": df, "gvif_adjusted": adjusted}
    return Table(columns, labels="term", layout=_layout, notes=notes)


def _layout(table: Table) -> str:
    """As car prints them: a plain vector if every term has one column."""
    if len(table) and (table["df"] == 1).all():
        return framed(table, [str(Coefficients(tuple(table.row_names()), table["gvif"].astype(float)))])
    return str(Table.from_matrix(np.asarray(table), _HEADERS, table.row_names(), notes=table.notes))
