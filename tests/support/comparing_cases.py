"""What R recorded for ANOVA, selection and hypotheses, and sums of squares in exact arithmetic."""

import json
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest

from linmod import lm, load

REFERENCES = json.loads((Path(__file__).parents[1] / "references" / "comparing.json").read_text("utf-8"))
DATA = REFERENCES["data"]


def each_case(kind):
    def name(case):
        return " ".join(str(value) for key, value in case.items() if value and key not in ("table", "text", "trace"))

    return pytest.mark.parametrize("case", REFERENCES[kind], ids=name)


def fit(formula, **options):
    return lm(formula, DATA, **options)


def reloaded(model, folder):
    model.save(folder / "model.json")
    return load(folder / "model.json")


def assert_table(table, expected):
    for name, values in expected.items():
        if name == "term":
            assert list(table[name]) == values
        else:
            floor = 0 if name == "p_value" else 1e-10
            np.testing.assert_allclose(table[name], np.array(values, float), rtol=1e-8, atol=floor, err_msg=name)


def assert_case(table, case):
    """The numbers, and the printout but for the notes that linmod adds below it."""
    assert_table(table, case["table"])
    if case.get("text"):
        assert str(table) == "\n".join([case["text"], *table.notes])


def timestamps(rows=90, unexplained=1.0):
    """`t` and `s` lie near 1.7e9 with a spread of a few seconds, and so does the response."""
    rng = np.random.default_rng(7)
    t, s, z = rng.normal(size=(3, rows)) * [[3], [5], [1]]
    g, h = rng.choice(list("abc"), rows, p=[0.5, 0.3, 0.2]), rng.choice(list("uv"), rows)
    y = 1.7e9 + t * (1 + (g == "b")) + 0.1 * t * t + (h == "v") + unexplained * rng.normal(size=rows)
    return {"y": y, "t": t + 1.7e9, "s": s + 1.6e9, "z": z, "g": g, "h": h, "w": rng.uniform(0.5, 2, rows)}


def exact(values):
    return np.array([Fraction(value) for value in np.asarray(values).tolist()])


def exact_columns(data, term):
    """A term's columns with sum-to-zero contrasts. It is a product of columns and their powers, as in `I(t^2):g`."""
    columns = [exact(np.ones(len(data["y"])))]
    for variable in term.split(":") if term else ():
        if variable.startswith("poly"):
            parts = [exact(data[variable[5]]) ** (power + 1) for power in range(int(variable[8]))]
        elif variable.startswith("I("):
            parts = [exact(data[variable[2]]) ** int(variable[4])]
        elif data[variable].dtype.kind == "U":
            *levels, last = np.unique(data[variable])
            parts = [exact(1 * (data[variable] == level) - (data[variable] == last)) for level in levels]
        else:
            parts = [exact(data[variable])]
        columns = [column * part for part in parts for column in columns]
    return columns


def exact_remainders(columns, weights):
    """The weighted sum of squares that the earlier columns leave of each."""
    matrix = np.array(columns)
    gram = (matrix * exact(weights)) @ matrix.T
    for j in range(len(gram)):
        if gram[j, j]:
            gram[j + 1 :, j + 1 :] -= np.outer(gram[j + 1 :, j] / gram[j, j], gram[j, j + 1 :])
    return gram.diagonal()


def exact_rss(data, terms):
    columns = [column for term in ("", *terms) for column in exact_columns(data, term)]
    return exact_remainders([*columns, exact(data["y"])], data["w"])[-1]


def assert_sum_of_squares(found, expected, model):
    variance = model.glance()["sigma"][0] ** 2
    assert abs(found - float(expected)) <= 1e-9 * max(float(expected), variance)
