"""The data and the fits that references/native.R records."""

import json
from pathlib import Path

import numpy as np
import polars as pl

from linmod import lm

RECORDED = json.loads((Path(__file__).parents[1] / "references" / "native.json").read_text())
X = np.array(RECORDED["data"]["X"], float)
PLAIN = {name: np.array(values) for name, values in RECORDED["data"].items() if name != "X"}
DATA = PLAIN | {"X": X, "N": pl.DataFrame({"left": X[:, 0], "right": X[:, 1]})}


def assert_matches_r(case, **options):
    model = lm(case["formula"], DATA, weights="w", **options)
    assert list(model.coef()) == case["names"]
    np.testing.assert_allclose(list(model.coef().values()), np.array(case["estimates"], float), rtol=1e-9)
    assert model.anova()["df"].tolist() == case["df"]
    return model


def assert_same_fit(model, expected):
    np.testing.assert_allclose(list(model.coef().values()), list(expected.coef().values()), rtol=1e-9)
