"""Predictions, with their standard errors and intervals."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np

from linmod.arrays import Floats
from linmod.data import Batch, Dataset, Source, attach, convert, match_column, open_newdata
from linmod.data.matrix_columns import check_matrices
from linmod.data.names import unknown_column
from linmod.data.row_labels import check_row_labels
from linmod.design.model_frame import empty_batch
from linmod.design.variables import check_numeric
from linmod.errors import DataError, LinmodError, warn
from linmod.fit import Fit
from linmod.fitting.rows import ImplicitColumns, Projection, Rows
from linmod.formula import Constant, Name, Node, Variable, names_in, parse
from linmod.functions import CONSTANTS, as_numbers, check, evaluate, freeze
from linmod.functions.splines import warn_beyond_boundary
from linmod.inference.distributions import t_multiplier
from linmod.options import array_column
from linmod.printing import Table
from linmod.vcov.covariance import unless_rounding

if TYPE_CHECKING:
    from linmod.inference.term_predictions import TermValues

_TERMS_NOTE = "The terms and the constant add up to the prediction, less any offset."
_INTERVALS = ("confidence", "prediction")
_WEIGHTS, _OFFSET = array_column("weights"), array_column("offset")


@dataclass(slots=True)
class BatchPrediction:
    """Turns a batch into a row of values for each of `columns`. It holds no data, so it can be sent to a cluster."""

    projection: Projection
    columns: tuple[str, ...]
    error_root: ImplicitColumns | None = None  # the norm of its row is a fitted value's standard error over `sigma`
    sigma: float = 1.0
    multiplier: float = 0.0
    weights: Node | None = None  # of a new observation, if the interval is for one
    floor: float = 0.0  # of a robust covariance, if some variance is zero but for rounding
    terms: TermValues | None = None  # if each term's part is wanted, rather than their sum

    @np.errstate(all="ignore")
    def __call__(self, batch: Batch) -> tuple[Floats, int]:
        """The values, and the number of rows that the model cannot predict."""
        parts, inestimable = [], 0
        for rows in self.projection.new_rows(batch):
            parts.append(values := rows.aligned(self.values(rows)))
            if (outside := rows.inestimable()) is not None:
                values[:, outside] = np.nan
                inestimable += int(np.count_nonzero(outside))
            if rows.frame.unknown_effects is not None:
                inestimable += int(np.count_nonzero(rows.frame.unknown_effects))
        return parts[0] if len(parts) == 1 else np.hstack(parts), inestimable

    def values(self, rows: Rows) -> Floats:
        if self.terms is not None:
            return self.terms(rows)
        fitted = rows.fitted()
        if self.error_root is None:
            return fitted[None]
        variance = self.error_root.squared_norms(rows)
        errors = self.sigma * np.sqrt(variance)
        if self.floor:
            errors = unless_rounding(errors, np.sqrt(self.projection.q.squared_norms(rows)), self.floor)
        if "lwr" not in self.columns:
            return np.array([fitted, errors])
        if self.weights is None:
            margins = self.multiplier * errors
        else:
            weights = as_numbers(evaluate(self.weights, rows.frame.batch))
            if (negative := rows.aligned(weights) < 0).any():
                place = rows.frame.batch.place(int(negative.argmax()))
                raise DataError(f"The weight is negative {place}. Weights must be zero or more.")
            margins = self.multiplier * self.sigma * np.sqrt(variance + 1 / weights)
        return np.array([fitted, fitted - margins, fitted + margins, errors])


def _check_interval(interval: object) -> None:
    if interval is not None and not (isinstance(interval, str) and interval in _INTERVALS):
        raise LinmodError(f"interval must be 'confidence', 'prediction' or None, not {interval!r}.")


def make_predictor(
    fit: Fit, interval: str | None, level: float, se_fit: bool, weights: Node | None, type: str = "response"
) -> BatchPrediction:
    _check_interval(interval)
    if type == "terms":
        from linmod.inference.term_predictions import term_values

        terms = term_values(fit, interval, level, se_fit)
        return BatchPrediction(fit.projection, terms.columns, terms=terms)
    if type != "response":
        raise LinmodError(f"type must be 'response' or 'terms', not {type!r}.")
    if not interval and not se_fit:
        return BatchPrediction(fit.projection, ("fit",))
    fit.require("level errors", "The error of a prediction")
    covariance, columns = fit.covariance, ("fit", "lwr", "upr", "se_fit") if interval else ("fit", "se_fit")
    multiplier = t_multiplier(level, covariance.df)
    if not covariance.robust:
        new_weights = (weights or Constant(1.0)) if interval == "prediction" else None
        return BatchPrediction(fit.projection, columns, fit.projection.q, covariance.sigma, multiplier, new_weights)
    if interval == "prediction":
        raise LinmodError(
            "A prediction interval needs the variance of a new observation, which robust and clustered errors leave "
            "unknown. Ask for interval='confidence', or refit with classical errors."
        )
    unit = covariance.sigma or 1.0
    error_root = fit.projection.q @ covariance.root(np.eye(fit.rank)) / unit
    floor = covariance.floor if covariance.singular else 0.0
    return BatchPrediction(fit.projection, columns, error_root, unit, multiplier, floor=floor)


def select_like_fit(fit: Fit, dataset: Dataset, names: list[str]) -> Source:
    """These columns of other data, in the types that they had in the fit."""
    builder, columns = fit.schema.builder, {}
    if builder.has_matrices:
        check_matrices(names, dataset.columns)
    for name in names:
        own = builder.specification.columns.get(name, name)
        if (column := own if own in dataset.columns else match_column(own, dataset.columns)) is None:
            if name == _OFFSET:
                raise LinmodError(
                    "The model's offset was an array, so other rows have none. Put the offset in a column, "
                    "fit with offset='name' and give that column with the new data."
                )
            raise DataError(f"The model needs '{name}'. {unknown_column(own, dataset.columns)}")
        columns[name] = column
    return convert(dataset.select(columns, builder.known_factors), builder.kinds)


def prepare(
    fit: Fit, dataset: Dataset, interval: str | None, level: float, se_fit: bool, weights: Any, type: str = "response"
) -> tuple[BatchPrediction, Source]:
    """What predicts, and the columns of `dataset` that it reads."""
    _check_interval(interval)
    names, node = fit.schema.predictor_columns, None
    if (
        interval == "prediction"
        and not fit.covariance.robust
        and (node := _weights_node(fit, weights, dataset.columns))
    ):
        extra = [name.name for name in names_in(node) if name.name in dataset.columns or name.name not in CONSTANTS]
        if weights is None and not all(match_column(name, dataset.columns) for name in extra):
            raise LinmodError(
                "The model is weighted, so a prediction interval needs each new row's weight. "
                + ("Pass weights=." if extra == [_WEIGHTS] else f"Add {', '.join(extra)} to the data or pass weights=.")
            )
        names = [*names, *(name for name in extra if name != _WEIGHTS)]
    source = select_like_fit(fit, dataset, names)
    warn_beyond_boundary((variable.node for variable in fit.specification.variables), source)
    if node == Name(_WEIGHTS):
        check_row_labels(dataset.row_labels(), {_WEIGHTS: weights})
        source = attach(source, _WEIGHTS, weights)
    elif node and isinstance(weights, str):
        node = _frozen(node, source)
    if node and weights is not None:
        check_numeric("weights", Variable(weights if isinstance(weights, str) else "", node), empty_batch(source.kinds))
    return make_predictor(fit, interval, level, se_fit, node, type), source


def _weights_node(fit: Fit, weights: Any, columns: tuple[str, ...] = ()) -> Node | None:
    if weights is None:
        own = fit.specification.weights
        return own.node if own else None
    if isinstance(weights, str):
        env = fit.options.env
        return env.bind(parse(weights), columns) if env else parse(weights)
    return Constant(float(weights)) if isinstance(weights, Real) else Name(_WEIGHTS)


def _frozen(node: Node, source: Source) -> Node:
    check(node, source.kinds)
    return freeze([node], source)[0]


def warn_of_inestimable(count: int, predictor: BatchPrediction) -> None:
    if count and (absorbed := predictor.projection.schema.terms.absorbed):
        warn(
            f"The model cannot predict {count:,} of these rows, so they are NaN. They have a level of "
            f"{' or '.join(term.label for term in absorbed)} that it was not fitted to, or a combination of values "
            "whose effect the fitted rows do not tell."
        )
    elif count:
        message = f"The model is rank-deficient and cannot predict {count:,} of these rows, so they are NaN."
        warn(message)


def _predict_on_worker(predictor: BatchPrediction, batch: Batch) -> Floats:
    """A lazy frame is read only after `predict` has returned, so each batch gives its own warning."""
    values, inestimable = predictor(batch)
    warn_of_inestimable(inestimable, predictor)
    return values


def predict(
    fit: Fit,
    newdata: Any = None,
    interval: str | None = None,
    level: float = 0.95,
    se_fit: bool = False,
    weights: Any = None,
    type: str = "response",
) -> Any:
    if newdata is None:
        if weights is not None:
            raise LinmodError("weights= is for new data. The fitted rows keep their own weights.")
        predictor = make_predictor(fit, interval, level, se_fit, _weights_node(fit, None), type)
        values = fit.rows("predict() without new data").collect(predictor.values)
        dataset = fit.data("predict()")[0]
    else:
        dataset = open_newdata(newdata)
        predictor, source = prepare(fit, dataset, interval, level, se_fit, weights, type)
        if source.remote:
            return source.annotate(partial(_predict_on_worker, predictor), predictor.columns)
        parts, counts = zip(*source.map(predictor), strict=True)
        values = parts[0] if len(parts) == 1 else np.hstack(parts)
        warn_of_inestimable(sum(counts), predictor)
    if predictor.terms is not None:
        notes: tuple[str, ...] = (_TERMS_NOTE, *fit.notes)
        return Table(dict(zip(predictor.columns, values, strict=True)), notes=notes, index=dataset.row_labels())
    if len(predictor.columns) == 1:
        fitted: Floats = values[0]
        return fitted
    notes = fit.notes + fit.covariance.untested_notes(values[0], values[-1])
    return Table(dict(zip(predictor.columns, values, strict=True)), notes=notes, index=dataset.row_labels())
