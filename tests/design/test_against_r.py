"""Generated models, from the formula to the printout, against what R made of them."""

import json
import warnings
from fractions import Fraction
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from linmod import LinmodWarning, lm

RECORDED = json.loads((Path(__file__).parents[1] / "references" / "models.json").read_text(encoding="utf-8"))
GLANCE = ("r_squared", "adj_r_squared", "sigma", "log_lik", "aic", "bic", "deviance", "nobs")
TOLERANCE = 1e-8


def numbers(text):
    return np.array(text.split(), float)


def probe(size):
    return np.cos(np.arange(1, size + 1))


def data_of(case):
    columns = {name: [values[row - 1] for row in case["rows"]] for name, values in RECORDED["pool"].items()}
    for name, scale in case["scales"].items():
        columns[name] = [value * float(scale) for value in columns[name]]
    for name, rows in case["blanks"].items():
        columns[name] = [None if row in rows else value for row, value in enumerate(columns[name], 1)]
    frame = pl.DataFrame(columns, strict=False)
    return frame.with_columns(pl.col("e").cast(pl.Enum(RECORDED["declared"]["e"])), twice=2 * pl.col("x"))


def model_of(case):
    return lm(case["formula"], data_of(case), ordered={"o": RECORDED["declared"]["o"]}, **case["options"])


def assert_close(actual, expected, scale=0.0):
    """Equal to within the tolerance, of the value itself or of `scale`, and not finite in the same places."""
    finite = np.isfinite(expected)
    np.testing.assert_array_equal(actual[~finite], expected[~finite])
    allowed = TOLERANCE * np.fmax(np.abs(expected), scale)
    assert (np.abs(actual[finite] - expected[finite]) <= allowed[finite]).all(), f"{actual} is not {expected}"


def check_matrix(model, case):
    matrix = np.asarray(model.model_matrix()).reshape(len(case["rows"]), -1)
    used = ~np.isnan(model.residuals())
    assert list(model.coef()) == case["names"]
    assert [used.sum(), (used.nonzero()[0] + 1).sum()] == numbers(case["used"]).tolist()
    assert_close(probe(used.sum()) @ matrix[used], numbers(case["matrix"]), np.abs(matrix[used]).mean(axis=0))


def check_estimates(model, case):
    tidy, errors = model.tidy(), numbers(case["errors"])
    assert_close(tidy["estimate"], numbers(case["estimates"]), errors)
    assert_close(tidy["std_error"], errors)
    assert_close(model.confint(0.9)["conf_low"], numbers(case["lower"]), errors)
    correlations = np.nan_to_num(np.asarray(model.vcov()).reshape(len(errors), len(errors)) / errors / errors[:, None])
    assert_close(correlations @ probe(len(errors)), numbers(case["correlations"]), 1.0)


def check_glance(model, case):
    glance = model.glance()
    actual = np.array([glance[name][0] for name in GLANCE], float)
    assert_close(actual, numbers(case["glance"]), np.array([1, 1, 0, 1, 1, 1, 0, 0]))


def check_predictions(model, case):
    if "predictions" not in case:
        return
    data = data_of(case)
    new = data[np.array(case["levels_from"]) - 1]
    new = new.with_columns(data[np.array(case["numbers_from"]) - 1].select("x", "z", "twice", "w"))
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The model is rank-deficient", LinmodWarning)
        mean, single = model.predict(new, "confidence"), model.predict(new, "prediction", level=0.8)
    expected = numbers(case["predictions"]).reshape(4, -1)
    assert_close(np.array([mean["fit"], mean["lwr"], single["upr"], mean["se_fit"]]), expected, expected[3])


def check_summary(model, case):
    summary = model.summary()
    if str(summary) == case["summary"]:
        return
    # Only the residuals may differ, and only where R prints rounding error for one that is exactly zero.
    ours, theirs = str(summary).split("\n"), case["summary"].split("\n")
    assert ours[:5] + ours[7:] == theirs[:5] + theirs[7:]
    assert ours[5].split() == theirs[5].split()
    printed = numbers(theirs[6])
    noise = (printed != 0) & (np.abs(printed) < 1e-9 * np.abs(printed).max())
    assert noise.any()
    np.testing.assert_allclose(summary.residuals, np.where(noise, 0, printed), rtol=5e-4)
    exact = rows_fitted_exactly(model, case)
    assert exact >= set(np.array(summary.residual_rows)[noise]) if summary.residual_rows else exact


def rows_fitted_exactly(model, case):
    """The rows with a leverage of 1, whose residual is 0 whatever the response, found in rational arithmetic."""
    counted = ~np.isnan(model.residuals())
    if case["options"].get("weights") == "w0":
        counted &= data_of(case)["w0"].to_numpy() > 0
    columns = np.asarray(model.model_matrix())[counted].T[~np.isnan(numbers(case["estimates"]))]
    remaining, leverage = [np.array([*map(Fraction, column)]) for column in columns], 0
    while remaining:
        column = remaining.pop()
        dual = column / (column @ column)
        leverage += column * dual
        remaining = [other - (other @ column) * dual for other in remaining]
    return set(np.flatnonzero(counted)[1 - leverage < 1e-20] + 1)


def check_print(model, case):
    assert repr(model) == case["print"]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("case", RECORDED["cases"], ids=lambda case: case["formula"])
def test_a_model_is_the_one_that_r_fits(case):
    model = model_of(case)
    for check in (check_matrix, check_estimates, check_glance, check_predictions, check_summary, check_print):
        check(model, case)
