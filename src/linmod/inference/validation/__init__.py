"""Prediction error on rows that the fit has not seen: other data, each row in turn, or each of k folds."""

from __future__ import annotations

from dataclasses import replace
from functools import partial, reduce
from numbers import Integral
from typing import Any

from linmod.data import Batch, match_column, open_newdata
from linmod.design.model_frame import FrameBuilder
from linmod.errors import DataError, LinmodError, warn
from linmod.fit import Fit
from linmod.fitting.rows import Rows
from linmod.formula import names_in
from linmod.inference.influence import Influence
from linmod.inference.prediction import select_like_fit
from linmod.inference.validation.folds import ClusterFolds, Folds, RowFolds
from linmod.inference.validation.rare import explain_unpredictable
from linmod.inference.validation.scores import Score, Scorer
from linmod.inference.validation.training import train
from linmod.options import array_column
from linmod.printing import Table

__all__ = ["cv", "evaluate"]


def evaluate(fit: Fit, data: Any) -> Table:
    """As in `predict`, the fit's subset does not apply: it may be what set the training rows apart."""
    specification, kinds = replace(fit.specification, subset=None, clusters=(), time=None), fit.schema.kinds
    dataset = open_newdata(data)
    if (frequency := specification.frequency) and not all(
        match_column(name.name, dataset.columns) for name in names_in(frequency.node) if name.name in kinds
    ):
        specification = replace(specification, frequency=None)  # rows that come without counts count once
    named = (name.name for variable in specification.expressions() for name in names_in(variable.node))
    columns = [name for name in dict.fromkeys(named) if name in kinds]
    for option in ("weights", "offset"):
        if array_column(option) in columns:
            raise LinmodError(
                f"The model's {option} came as an array, so other rows have none. "
                f"Put the values in a column, and fit with {option}='that column'."
            )
    scorer = Scorer.of(fit.projection, FrameBuilder(specification, kinds))
    score = select_like_fit(fit, dataset, columns).reduce(scorer, Score.merge)
    if not score.rows and not score.unpredictable:
        raise DataError("No rows are left to evaluate: each needs the response, every predictor and a weight above 0.")
    lacks = "lacks an absorbed effect or" if fit.absorbed else "is rank-deficient, and lacks"
    return _table(score, f"the model {lacks} a coefficient that is needed")


def cv(fit: Fit, folds: int | str = 10, seed: int = 0) -> Table:
    if not isinstance(seed, Integral) or seed < 0:
        raise LinmodError(f"seed must be a whole number from 0 up, not {seed!r}.")
    leave_one_out = isinstance(folds, str) and folds.lower() == "loo"
    if not leave_one_out and not (isinstance(folds, Integral) and folds >= 2):
        raise LinmodError(f"folds must be a whole number from 2 up, or 'loo' to leave one out, not {folds!r}.")
    if leave_one_out and not fit.covariance.cluster:
        score = fit.rows("cv()").reduce(_score_deleted, Score.merge)
        return _table(score, explain_unpredictable(fit, None) if score.unpredictable else "")

    fit.require("held-out rows", "Cross-validation in folds")
    source, notes = fit.data("cv()")[1], []
    if clusters := fit.options.clusters:
        dealt: Folds = ClusterFolds(fit, None if leave_one_out else int(folds), int(seed))
        notes.append(f"The {dealt.count} folds keep the rows of each {clusters[0]} together.")
    elif fit.specification.frequency:
        raise LinmodError(
            "With frequency weights, the copies of a row cannot be dealt to different folds. "
            "Use folds='loo', which leaves out one copy at a time."
        )
    else:
        dealt = RowFolds(fit, int(folds), int(seed))
    score = source.reduce(partial(_score_folds, dealt, train(fit, dealt)), Score.merge)
    return _table(score, explain_unpredictable(fit, dealt) if score.unpredictable else "", *notes)


def _score_deleted(rows: Rows) -> Score:
    influence = Influence(rows)
    return Score.of(rows.frame, influence.deleted_residuals(), influence.alone)


def _score_folds(folds: Folds, scorers: dict[int, Scorer], batch: Batch) -> Score:
    return reduce(Score.merge, (scorers[fold](part) for fold, part in folds.split(batch)), Score())


def _table(score: Score, cause: str, *notes: str) -> Table:
    """`cause` says why rows could not be predicted, if any could not."""
    if not score.rows:
        raise DataError(f"No row can be predicted: {cause}. Use fewer terms, or merge rare levels.")
    if count := score.unpredictable:
        subject = "1 row cannot be predicted and is" if count == 1 else f"{count:,} rows cannot be predicted and are"
        notes = (*notes, f"{subject} left out: {cause}.")
        warn(notes[-1])
    return Table({name: (value,) for name, value in score.measures().items()}, notes=notes)
