"""The part of a saved model that came from the rows: counts, cross-products, the solution and its covariance."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from linmod.arrays import Floats
from linmod.basis.evidence import with_evidence
from linmod.basis.working_basis import Basis
from linmod.fitting.cross_products import Counts
from linmod.inference.summary import ResidualSummary
from linmod.options import Options
from linmod.saving.entries import Entry
from linmod.solver.double_double import DoubleDouble, Real
from linmod.solver.problem import Problem
from linmod.solver.solution import Solution, solve
from linmod.vcov.covariance import Covariance

_QUARTILES = 5


def describe_counts(counts: Counts) -> dict[str, Any]:
    return {
        "rows": int(counts.rows),
        "observations": int(counts.observations),
        "missing": int(counts.missing),
        "zero_weight": int(counts.weightless),
        "sum_log_weights": counts.log_weights,
    }


def restore_counts(entry: Entry) -> Counts:
    used, missing, weightless = entry["observations"].whole(1), entry["missing"].whole(), entry["zero_weight"].whole()
    rows = entry["rows"].whole(used + missing + weightless)
    return Counts(rows, used, missing, weightless, entry["sum_log_weights"].number())


def describe_real(values: Real) -> dict[str, Floats | None]:
    return (
        {"high": values.high, "low": values.low} if isinstance(values, DoubleDouble) else {"high": values, "low": None}
    )


def restore_problem(entry: Entry, gram: Floats, basis: Basis, counts: Counts) -> Problem:
    schema, centring, double_double = basis.schema, basis.centring, bool(entry["low"].optional())
    problem = Problem(
        DoubleDouble(gram, entry["low"].matrix(*gram.shape)) if double_double else gram,
        centring.from_model(basis.centres, double_double),
        centring.degrees,
        centring.triangular,
        basis.units(),
        counts.observations,
        schema.options.tol,
        counts.typical_weight,
    )
    return with_evidence(problem, basis)


def describe_solution(solution: Solution) -> dict[str, Any]:
    return {
        "estimated": solution.kept.tolist(),
        "coefficients": solution.coefficients[solution.kept],
        "effects": solution.effects,
        "rss": solution.rss,
        "root": solution.root,
        "working_root": solution.working_root,
        "residual_combination": describe_real(solution.residual_vector),
        "null_space": solution.null_space,
        "null_limits": solution.null_limits,
    }


def restore_solution(entry: Entry, problem: Problem) -> Solution:
    """The saved numbers, for another machine or release would round differently. Only error estimates are new."""
    size, fresh = len(problem.gram), solve(problem)
    kept = np.array(entry["estimated"].indexes(size - 1), np.intp)
    rank, aliased = len(kept), size - 1 - len(kept)
    if rank > problem.rows:
        raise entry["estimated"].fault("outnumber the observations")
    coefficients = np.full(size - 1, np.nan)
    coefficients[kept] = entry["coefficients"].vector(rank)
    saved = entry["residual_combination"]
    coefficient_vector: Real = saved["high"].vector(size)
    if isinstance(problem.gram, DoubleDouble):
        coefficient_vector = DoubleDouble(coefficient_vector, saved["low"].vector(size))
    return replace(
        fresh,
        kept=kept,
        coefficients=coefficients,
        effects=entry["effects"].vector(rank),
        rss=entry["rss"].number(least=0),
        root=_ordered_like(fresh.root, entry["root"].matrix(size - 1, rank)),
        working_root=_ordered_like(fresh.working_root, entry["working_root"].matrix(size, rank)),
        residual_vector=coefficient_vector,
        null_space=_ordered_like(fresh.null_space, entry["null_space"].matrix(size, aliased)),
        null_limits=entry["null_limits"].vector(aliased),
    )


def _ordered_like(model: Floats, matrix: Floats) -> Floats:
    """The last bit of a product depends on whether a matrix lies in memory by rows or by columns."""
    ordered = np.empty_like(model, shape=matrix.shape)
    ordered[:] = matrix
    return ordered


def describe_covariance(covariance: Covariance) -> dict[str, Any] | None:
    return {"df": covariance.df, "root": covariance.spread, "note": covariance.note} if covariance.robust else None


def restore_covariance(entry: Entry, solution: Solution, options: Options) -> Covariance:
    classical = Covariance.classical(solution)
    if (entry.value is None) != (options.se == "classical" and not options.cluster):
        raise entry.fault("does not go with the options")
    if entry.value is None:
        return classical
    df = entry["df"].whole(1)
    return replace(classical, df=df, spread=entry["root"].matrix(solution.rank), note=entry["note"].text())


def describe_residuals(residuals: ResidualSummary) -> dict[str, Any]:
    return {"values": residuals.values, "rows": residuals.rows or None, "weights_differ": residuals.weighted}


def restore_residuals(entry: Entry, solution: Solution, counts: Counts) -> ResidualSummary:
    rows = entry["rows"].indexes(counts.rows + 1) if solution.df_residual <= _QUARTILES else ()
    values = entry["values"].vector(len(rows) or _QUARTILES)
    return ResidualSummary(values, rows, entry["weights_differ"].flag())
