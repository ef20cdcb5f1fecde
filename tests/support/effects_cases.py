"""R's results for functions of coefficients, average effects, Box-Cox, Levene's test and the per-row tables."""

import json
from pathlib import Path

import polars as pl
import pytest

from linmod import lm

R = json.loads((Path(__file__).parents[1] / "references" / "effects.json").read_text("utf-8"))
DATA = pl.DataFrame(R["data"], strict=False)

each_case = pytest.mark.parametrize("case", R["cases"].values(), ids=R["cases"])


def model_of(case):
    return lm(case["formula"], DATA, **case["options"])


def pairs_of(table):
    return list(zip(table["estimate"], table["std_error"], strict=True))
