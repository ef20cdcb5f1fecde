"""The terms that a search may add or must keep, and the one model that holds them all."""

from __future__ import annotations

from linmod.design.specification import specify
from linmod.errors import LinmodError, data_changed, warn
from linmod.fit import Fit
from linmod.formula import Call, Terms, expand, parse, update
from linmod.inference.submodels import keyed, with_specification


def read_scope(fit: Fit, scope: str, lead: str = "~") -> Terms:
    """The terms of a formula in which `.` is the model. Text with no `~` is read as if it followed `lead`."""
    if not isinstance(scope, str):
        raise LinmodError(f"A scope is a formula as text, such as '~ . + x', not {type(scope).__name__}.")
    tree = parse(scope)
    text = scope if isinstance(tree, Call) and tree.function == "~" else f"{lead} {scope}"
    terms = expand(parse(update(fit.terms, text)), ())
    if terms.response.label != fit.terms.response.label:
        raise LinmodError(
            f"The scope has the response {terms.response.label}, but the model has {fit.terms.response.label}. "
            "Leave the left side out: ~ . + x."
        )
    if terms.absorbed_text != fit.terms.absorbed_text:
        raise LinmodError("A scope cannot change the absorbed effects. Leave out the |, or use update() and anova().")
    return terms


def require_in_model(fit: Fit, scope: Terms, role: str) -> None:
    present = keyed(fit.terms)
    if absent := [term.label for key, term in keyed(scope).items() if key not in present]:
        labels = ", ".join(term.label for term in present.values()) or "none"
        raise LinmodError(f"The {role} has terms that the model lacks: {', '.join(absent)}. Its terms are: {labels}.")


def largest_model(fit: Fit, terms: Terms, purpose: str) -> Fit:
    """Fit `terms`, which hold the model's, to those of its rows that have every variable. Its errors are classical."""
    if len(terms.terms) == len(fit.terms.terms):
        return fit
    dataset = fit.data(purpose)[0]
    # A variable that the formula subtracts still keeps its incomplete rows out.
    in_use = frozenset().union(*keyed(terms))
    subtracted = "".join(f" - ({variable.label})" for variable in fit.terms.variables if variable.label not in in_use)
    formula = terms.text.removesuffix(terms.absorbed_text) + subtracted + terms.absorbed_text
    specification, source = specify(formula, dataset, fit.options)
    largest = with_specification(fit, specification, source, classical=True)
    if largest.counts.rows != fit.counts.rows or largest.nobs > fit.nobs:
        raise data_changed()
    for note in row_notes(fit, largest):
        warn(note)
    return largest


def row_notes(fit: Fit, largest: Fit) -> tuple[str, ...]:
    rows, common = fit.nobs, largest.nobs
    note = f"The scope has missing values, so every candidate is fitted to {common:,} of the model's {rows:,} rows."
    return (note,) if common < rows else ()
