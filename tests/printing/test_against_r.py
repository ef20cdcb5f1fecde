"""Every printout recorded from R, rebuilt from the numbers that R printed."""

import json
from pathlib import Path

import numpy as np
import pytest

from linmod.printing import (
    Coefficients,
    FStatistic,
    Summary,
    Table,
    anova_layout,
    format_numbers,
    format_p_values,
    model_text,
)
from linmod.printing.numbers import round_decimals, round_significant

RECORDED = json.loads((Path(__file__).parents[1] / "references" / "printing.json").read_text("utf-8"))
CALL = "lm(formula = y ~ .)"


def recorded(group):
    return pytest.mark.parametrize("case", RECORDED[group])


def floats(text):
    return np.array([float(word) for word in text.split()])


@recorded("numbers")
def test_numbers(case):
    assert format_numbers(floats(case["values"]), case["digits"]) == case["cells"]


@recorded("p_values")
def test_p_values(case):
    assert format_p_values(floats(case["values"]), case["digits"]) == case["cells"]


@recorded("rounding")
def test_rounding_of_ties(case):
    values = floats(case["values"]).tolist()
    assert [round_decimals(x, case["digits"]) for x in values] == floats(case["round"]).tolist()
    assert [round_significant(x, 4) for x in values] == floats(case["signif"]).tolist()


@recorded("summaries")
def test_summary(case):
    numbers = floats(case["table"]).reshape(-1, 4)
    table = Table.from_matrix(numbers, ["estimate", "std_error", "statistic", "p_value"], case["terms"])
    sigma, r_squared, adj_r_squared = floats(case["fit"])
    summary = Summary(
        call=CALL,
        coefficients=table,
        sigma=sigma,
        r_squared=r_squared,
        adj_r_squared=adj_r_squared,
        f_statistic=FStatistic(*floats(case["f"])) if case["f"] else None,
        df_residual=case["df_residual"],
        residuals=floats(case["residuals"]),
        residual_rows=tuple(case["rows"]),
        weighted=case["weighted"],
        deleted=case["deleted"],
    )
    assert str(summary) == repr(summary) == case["text"]


@recorded("models")
def test_model_and_coefficients(case):
    assert model_text(CALL, case["names"], floats(case["values"])) == case["model"]
    assert str(Coefficients(case["names"], floats(case["values"]))) == case["vector"]


@recorded("matrices")
def test_matrix(case):
    matrix = floats(case["values"]).reshape(len(case["rows"]), len(case["columns"]))
    assert str(Table.from_matrix(matrix, case["columns"], case["rows"])) == case["text"]


@recorded("frames")
def test_data_frame(case):
    columns = {
        "name": tuple(case["name"]),
        "a": floats(case["a"]),
        "value": floats(case["value"]),
        "count": case["count"],
        "flag": case["flag"],
        "day": np.array(case["day"], dtype="datetime64[D]"),
    }
    assert str(Table(columns)) == case["text"]


@recorded("anovas")
def test_anova(case):
    columns = {header.lower(): floats(values) for header, values in case["columns"].items()}
    layout = anova_layout({header.lower(): header for header in case["columns"]})
    table = Table({"term": case["rows"], **columns}, labels="term", layout=layout, heading=case["heading"])
    assert str(table) == case["text"]
