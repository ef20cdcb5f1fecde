"""A fit as the document that docs/saved-models.md defines, and back."""

from __future__ import annotations

from typing import Any

import numpy as np

from linmod.fit import Fit
from linmod.formula import parse
from linmod.inference.summary import data_label, residual_summary
from linmod.saving import model, statistics
from linmod.saving.basis import describe_basis, restore_basis
from linmod.saving.entries import Entry


def describe(fit: Fit) -> dict[str, Any]:
    return {
        "formula": fit.schema.specification.formula,
        "data": data_label(fit),
        "options": model.describe_options(fit.options),
        "model": model.describe_model(fit.schema),
        "counts": statistics.describe_counts(fit.counts),
        "residuals": statistics.describe_residuals(residual_summary(fit)),
        "basis": describe_basis(fit.basis),
        "cross_products": statistics.describe_real(fit.solution.problem.gram),
        "solution": statistics.describe_solution(fit.solution),
        "robust_covariance": statistics.describe_covariance(fit.covariance),
    }


@np.errstate(all="ignore")
def restore(document: Entry) -> Fit:
    formula, options = document["formula"].text(), model.restore_options(document["options"])
    parse(formula)
    # The largest matrix is read first, so that a small file cannot ask for much memory.
    size = len(document["model"]["coefficient_names"].items()) + 1
    gram = document["cross_products"]["high"].matrix(size, size)

    basis = restore_basis(document["basis"], model.restore_model(document["model"], formula, options))
    counts = statistics.restore_counts(document["counts"])
    problem = statistics.restore_problem(document["cross_products"], gram, basis, counts)
    solution = statistics.restore_solution(document["solution"], problem)
    covariance = statistics.restore_covariance(document["robust_covariance"], solution, options)
    name = document["data"].text() if document["data"].optional() else None
    fit = Fit(basis, solution, counts, covariance, options, name, dataset=None, source=None)
    fit.cache["residual_summary"] = statistics.restore_residuals(document["residuals"], solution, counts)
    return fit
