"""The same model under other contrasts, solved from its cross-products."""

from __future__ import annotations

from dataclasses import replace

from linmod.basis.recoding import recast
from linmod.design.contrasts import Coding
from linmod.design.schema import shared_schema
from linmod.fit import Fit
from linmod.inference.submodels.extra_sum_of_squares import overlap
from linmod.inference.submodels.nested_contrasts import within_cells
from linmod.solver.double_double import combine, rounded
from linmod.solver.refinement import carried_over
from linmod.solver.solution import solve


def with_contrasts(fit: Fit, codings: dict[int, Coding]) -> Fit | None:
    """The fit with `codings` in place of its own, or None if they make another model. It serves for tests of terms.

    In `a/b`, the contrasts of `b` compare only the levels that each level of `a` holds. No coding describes such
    columns, so the result has no access to the rows.
    """
    if codings == fit.schema.codings and fit.rank == len(fit.names):
        return fit
    schema = shared_schema(fit.schema.builder, tuple(codings.values()))
    if (recoded := recast(fit.basis, fit.solution.problem, schema)) is None:
        return None
    problem, transformation = recoded.problem, recoded.transformation
    if (change := within_cells(fit, schema)) is not None:
        problem = carried_over(
            problem, replace(problem, gram=combine(change.T, combine(change.T, problem.gram).T)), change
        )
        transformation = transformation @ change
    if (solution := solve(problem)).rank != fit.rank:
        return None
    covariance = fit.covariance
    if covariance.robust:  # the classical covariance is the same for any orthonormal columns
        covariance = covariance.rotated(overlap(fit.solution, rounded(transformation @ solution.working_root)))
    return replace(
        fit, basis=recoded.basis, solution=solution, covariance=covariance, dataset=None, source=None, cache={}
    )
