"""A search among many terms updates its factors, and must go the way that solving every model would."""

import math

import numpy as np
import pytest
import scipy.linalg
from support.comparing_cases import assert_table, each_case, fit

from linmod import lm
from linmod.inference.selection import stepwise
from linmod.inference.submodels import Submodels

ROWS, NUMBERS = 150, [f"x{j}" for j in range(14)]


def problem(change=lambda data, rng: {}):
    rng = np.random.default_rng(3)
    data = dict(zip(NUMBERS, rng.normal(size=(len(NUMBERS), ROWS)), strict=True))
    data |= {name: rng.choice(list("pqrs")[:levels], ROWS) for name, levels in (("g", 3), ("h", 4))}
    data["w"], data["noise"] = rng.uniform(0.2, 3, ROWS), rng.normal(size=ROWS)
    data["y"] = data["x0"] - data["x5"] + 0.3 * data["x9"] + (data["g"] == "q") + data["noise"]
    return data | change(data, rng)


def with_empty_cell(data, rng):
    h = np.where((data["g"] == "p") & (data["h"] == "s"), "r", data["h"])
    return {"h": h, "y": data["y"] + 3 * (data["g"] == "q") * (h == "q")}


# For each: a change to the data, the terms beside the numbers, and whether updating should spare most solves.
CASES = {
    "plain": (lambda d, rng: {}, "g + h", True),
    "interactions": (lambda d, rng: {}, "g * h + g * x0 + x1:x2 + I(x3^2)", True),
    "no intercept": (lambda d, rng: {}, "0", True),
    "recoded": (lambda d, rng: {}, "0 + g + h + x0:g", False),
    "absorbed": (lambda d, rng: {}, "g | h", True),
    "a total": (lambda d, rng: {"t": d["x0"] + d["x1"]}, "t", False),
    "a rounded total": (lambda d, rng: {"t": (d["x0"] + d["x1"]).round(7)}, "t", False),
    "a copy": (lambda d, rng: {"t": d["x5"]}, "t", False),
    "constants": (lambda d, rng: {"x2": np.zeros(ROWS), "x3": np.full(ROWS, 0.1)}, "g", True),
    "an empty cell": (with_empty_cell, "g * h", False),
    "nested": (lambda d, rng: {"t": d["g"] == "q"}, "t + g", False),
    "correlated": (lambda d, rng: {x: d[x] + 1e3 * d["w"] for x in [*NUMBERS, "y"]}, "g", True),
    "nearly dependent": (lambda d, rng: {"x1": d["x0"] + 3e-7 * d["x1"]}, "g", False),
    "far from zero": (lambda d, rng: {"x0": d["x0"] + 1e5, "y": d["y"] + 1e8}, "g", True),
    "extreme units": (lambda d, rng: {"x0": d["x0"] * 1e170, "x1": d["x1"] * 1e-170}, "g", True),
    "close": (lambda d, rng: {"y": d["y"] - (1 - 1e-6) * d["noise"]}, "g", True),
}


@pytest.fixture
def solves(monkeypatch):
    calls, original = [], Submodels.solve
    monkeypatch.setattr(Submodels, "solve", lambda *arguments: calls.append(1) or original(*arguments))
    return calls


@pytest.mark.parametrize("weights", [None, "w"])
@pytest.mark.parametrize("way", ["backward", "both", "forward", "both from none"])
@pytest.mark.parametrize("name", CASES)
def test_the_path_is_that_of_solving_every_model(name, way, weights, solves, monkeypatch):
    change, others, is_spared = CASES[name]
    data, right = problem(change), f"{' + '.join(NUMBERS)} + {others}"
    least = "0 + x13" if others.startswith("0") else "x13 | h" if "|" in others else "1"
    start = lm(f"y ~ {right if way in ('backward', 'both') else least}", data, weights=weights)
    found = start.step(way.split()[0], f"~ {right}")
    assert not is_spared or len(solves) == 1
    monkeypatch.setattr(stepwise, "_MANY_TERMS", math.inf)
    expected = start.step(way.split()[0], f"~ {right}")
    assert len(expected.step_path()) > 3
    assert found.formula == expected.formula
    for column in ("step", "df_residual"):
        assert found.step_path()[column].tolist() == expected.step_path()[column].tolist()
    np.testing.assert_allclose(found.step_path()["rss"], expected.step_path()["rss"], rtol=1e-10)


def test_a_tie_goes_to_the_first_term():
    data = problem(lambda d, rng: {"t": d["x5"]})
    for scope, first in ((["t", *NUMBERS], "t"), ([*NUMBERS, "t"], "x5")):
        chosen = lm("y ~ 1", data).step("forward", " + ".join(scope))
        assert {"t", "x5"} & set(chosen.coef()) == {first}


def test_an_aliased_column_that_stays_costs_no_solves(solves):
    chosen = lm(f"y ~ {' + '.join(NUMBERS)} + g * h", problem(with_empty_cell)).step()
    assert np.isnan(np.asarray(chosen.tidy()["estimate"])).sum() == 1
    assert len(chosen.step_path()) > 5
    assert len(solves) == 1


@each_case("step")
def test_updating_matches_r(case, capsys, monkeypatch):
    monkeypatch.setattr(stepwise, "_MANY_TERMS", 0)
    chosen = fit(case["formula"], **case["options"]).step(**case["arguments"] or {}, trace=True)
    assert_table(chosen.tidy(), case["table"])
    if case["trace"]:
        assert capsys.readouterr().out == case["trace"] + "\n"


def test_the_path_has_sums_of_squares_far_below_the_rounding_of_the_residual_sum():
    """The columns are orthogonal, so each one's sum of squares is the rows times its coefficient squared."""
    columns = scipy.linalg.hadamard(1024)[1:16].astype(float)
    data = {f"x{j}": columns[j] for j in range(14)} | {"y": columns[14] + columns[1:14].sum(0) + 2.0**-22 * columns[0]}
    path = lm("y ~ . + I(2 * x1)", data).step().step_path()
    assert path["step"].tolist() == ["<start>", "- I(2 * x1)", "- x0"]
    np.testing.assert_allclose(path["sumsq"][1:], [0, 1024 * 2.0**-44], rtol=1e-6)
