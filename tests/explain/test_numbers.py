"""Reads each sentence of an explanation as a person would, and works out its numbers from `predict`."""

import re

import numpy as np
import pytest
from scipy import stats
from support.means_cases import DATA

from linmod import lm
from linmod.explain import Bullets

ROWS = DATA | {"high": [y > 27 for y in DATA["y"]], "tiny": [x / 200 for x in DATA["x"]]}
SOMEWHERE = {"a": "B", "b": "v", "l": True, "k": 5, "x": 4.0, "u": 0.3, "e": 2.0, "z": 1, "tiny": 0.02}
LEVELS = {"a": ["A", "B", "C"], "b": ["u", "v"]}
NUMBER = r"(-?[\d.]+(?:e[-+]\d+)?)%?"
CHANGE = re.compile(
    rf"{NUMBER}(?: percentage points)? (higher|lower) \(95% CI {NUMBER}( lower)? to {NUMBER} (higher|lower)\)"
)
VALUE = re.compile(rf"{NUMBER} \(95% CI {NUMBER} to {NUMBER}\)")


def value_of(name, text):
    if name in LEVELS or text in ("TRUE", "FALSE"):
        return {"TRUE": True, "FALSE": False}.get(text, text)
    return float(text)


def setting(name, value):
    return lambda row: row | {name: value}


def moves(lead, sentence):
    """The contrasts that a sentence makes. Each is a list of weights, with what to do to a row for each."""
    same = dict
    for size, name in re.findall(r"each increase of ([\d.]+) in (\w+)", sentence) + [
        (1, name) for name in re.findall(r"the slope of (\w+)", sentence)
    ]:
        yield [(1, lambda row, name=name, size=size: row | {name: row[name] + float(size)}), (-1, same)]
    for name in re.findall(r"each 1% increase in (\w+)", sentence):
        yield [(1, lambda row, name=name: row | {name: row[name] * 1.01}), (-1, same)]
    for name in re.findall(r"one standard deviation in (\w+)", sentence):
        yield [(1, lambda row, name=name: row | {name: row[name] + np.std(ROWS[name], ddof=1)}), (-1, same)]
    for name, after, before in re.findall(r"(\w+) is (\S+) rather than (-?[\d.]*\d)", sentence):
        yield [(1, setting(name, float(after))), (-1, setting(name, float(before)))]
    for one, other in re.findall(
        r"(\w+) (?:against|minus) (the mean of the levels|the mean of \w+ and \w+|\w+)", sentence
    ):
        name = next((name for name, levels in LEVELS.items() if one in levels), lead)
        others = LEVELS[name] if other.endswith("levels") else other.removeprefix("the mean of ").split(" and ")
        yield [
            (1, setting(name, value_of(name, one))),
            *((-1 / len(others), setting(name, value_of(name, each))) for each in others),
        ]


def weighted_rows(lead, sentence):
    conditions = re.findall(r"(?:where|and|,) (\w+) is (-?[\w.]*\w)(?![\w.]* rather)", sentence)
    start = SOMEWHERE | {name: value_of(name, text) for name, text in conditions if name in SOMEWHERE}
    contrasts = list(moves(lead, sentence))
    if averaged := re.search(r"averaged equally over the levels of (\w+)", sentence):
        contrasts.append([(1 / len(LEVELS[averaged[1]]), setting(averaged[1], each)) for each in LEVELS[averaged[1]]])
    rows = [(1.0, start)]
    for contrast in contrasts:
        rows = [(weight * share, move(row)) for weight, row in rows for share, move in contrast]
    return np.array([weight for weight, _ in rows]), {name: [row[name] for _, row in rows] for name in start}


def sentences(text):
    """Each claim that has an interval, after the words that introduce it."""
    for bullet in next(block for block in text.blocks if isinstance(block, Bullets)).items:
        opening = bullet.text.rpartition(". ")[2] if bullet.text.endswith(":") else ""
        for sentence in (bullet.text, *(f"{opening} {detail}" for detail in bullet.details)):
            if "CI" in sentence:
                yield bullet.lead, sentence


def assert_rounds_to(text, number):
    mantissa, _, exponent = text.partition("e")
    assert abs(float(text) - number) <= 0.5001 * 10.0 ** (int(exponent or 0) - len(mantissa.partition(".")[2]))


@pytest.mark.parametrize(
    ("formula", "options"),
    [
        ("y ~ u", {}),
        ("y ~ x + a + l + z + factor(k)", {"weights": "w"}),
        ("y ~ tiny + scale(u)", {"se": "HC3"}),
        ("y ~ a * x", {"cluster": "firm"}),
        ("y ~ x * u + b", {}),
        ("y ~ a * b", {}),
        ("y ~ a * b", {"subset": '!(a == "A" & b == "v")'}),
        ("y ~ a/x", {}),
        ("y ~ x * u * b", {}),
        ("y ~ x * z", {}),
        ("y ~ a * u", {"contrasts": {"a": "sum"}}),
        ("y ~ a * b", {"contrasts": {"a": "helmert"}}),
        ("y ~ 0 + x + u", {}),
        ("y ~ x + I(x^2) + b", {}),
        ("y ~ log(x) + log2(e)", {}),
        ("log(y) ~ log10(x) + a + u", {}),
        ("log2(y) ~ log(x, 3) + b", {}),
        ("log10(y) ~ u + b", {}),
        ("log(y) ~ ns(x, 3) + l", {}),
        ("high ~ u + a", {}),
        ("high ~ u * b", {"se": "HC1"}),
    ],
)
def test_every_number_is_a_difference_of_predictions(formula, options):
    model = lm(formula, ROWS, **options)
    kept = ~np.isnan(model.tidy()["estimate"])
    covariance = np.asarray(model.vcov())[np.ix_(kept, kept)]
    # A model of one of the model matrix's columns predicts that column for any row.
    columns = [
        model.update("column ~ .", data=ROWS | {"column": each}) for each in np.asarray(model.model_matrix()).T[kept]
    ]
    df = len(set(ROWS["firm"])) - 1 if "cluster" in options else model.df_residual
    base = {"log(y)": np.e, "log2(y)": 2, "log10(y)": 10}.get(formula.split()[0])

    found = list(sentences(model.explain()))
    assert len(found) >= 2
    for lead, sentence in found:
        if "no reading" in sentence or "at its mean" in sentence:
            assert_rounds_to(VALUE.search(sentence)[1], model.tidy()["estimate"][0])
            continue
        weights, rows = weighted_rows(lead, sentence)
        estimate = weights @ model.predict(rows)
        gradient = np.array([weights @ column.predict(rows) for column in columns])
        error = np.sqrt(gradient @ covariance @ gradient)
        numbers = estimate + np.array([0, -1, 1]) * stats.t.ppf(0.975, df) * error
        change = CHANGE.search(sentence)
        if base and "geometric mean" in sentence:
            numbers = 100 * (base**numbers - 1) if change else base**numbers
        elif formula.startswith("high"):
            numbers *= 100
        if change:
            size, direction, first, first_lower, second, last = change.groups()
            ends = [f"-{second}", f"-{first}"] if last == "lower" else [f"-{first}" if first_lower else first, second]
            shown = [size if direction == "higher" else f"-{size}", *ends]
        else:
            shown = VALUE.search(sentence).groups()
        for text, number in zip(shown, numbers, strict=True):
            assert_rounds_to(text, number)
        p_value = 2 * stats.t.sf(abs(estimate / error), df)
        if decision := re.search(r"(Significant|No clear) evidence [^(]*\(p ([=<]) ([\d.]+)\)", sentence):
            assert (decision[1] == "Significant") == (p_value < 0.05)
            if decision[2] == "=":
                assert_rounds_to(decision[3], p_value)
            else:
                assert p_value < float(decision[3])


@pytest.mark.parametrize(
    ("formula", "without", "claim"),
    [
        ("y ~ a + x", "y ~ x", "that they differ"),
        ("y ~ 0 + a + x", "y ~ x", "that they differ"),
        ("y ~ poly(x, 3) + b", "y ~ b", "of an association with x"),
        ("y ~ poly(x, 3) + b", "y ~ x + b", "of curvature"),
        ("y ~ I(x^2) + b + x", "y ~ x + b", "of curvature"),
        ("y ~ ns(x, 2) * b", "y ~ b", "counting the interactions"),
        ("y ~ a * x + twice + u", "y ~ a + x + u", "of this interaction"),
        ("y ~ a + plot", "y ~ a", "cannot account for"),
        ("y ~ a + x", "y ~ 1", "better than the mean alone"),
        ("y ~ 0 + x + u", "y ~ 0", "better than zero"),
    ],
)
def test_every_f_is_that_of_two_nested_fits(formula, without, claim):
    large, small = lm(formula, ROWS), lm(without, ROWS)
    gain, rss = (
        np.sum(np.square(each.predict(ROWS) - other))
        for each, other in ((small, large.predict(ROWS)), (large, ROWS["y"]))
    )
    df = small.df_residual - large.df_residual
    found = re.search(rf"{claim} \(F = (\S+) on {df} and {large.df_residual} DF", large.explain())
    assert_rounds_to(found[1], gain / df / (rss / large.df_residual))


def test_the_fit_is_measured_by_the_predictions():
    model = lm("y ~ a + x", ROWS)
    y, text = np.array(ROWS["y"]), model.explain()
    rss = np.sum(np.square(y - model.predict(ROWS)))
    assert_rounds_to(re.search(r"standard error: (\S+) on 116", text)[1], np.sqrt(rss / 116))
    assert_rounds_to(re.search(r"accounts for (\S+)%", text)[1], 100 * (1 - rss / (120 * y.var())))


def test_trends_weigh_the_predictions_at_each_level():
    levels = ["low", "mid", "high"]
    model = lm("y ~ o + x", ROWS, ordered={"o": levels})
    means = model.predict({"o": levels, "x": [1] * 3})
    for name, weights in (("linear", np.array([-1, 0, 1]) / 2**0.5), ("quadratic", np.array([1, -2, 1]) / 6**0.5)):
        assert_rounds_to(re.search(rf"the {name} trend: (\S+)", model.explain())[1], weights @ means)


def test_many_levels_are_summed_up_by_their_extremes():
    model = lm("y ~ firm * x", ROWS)
    firms = sorted(set(ROWS["firm"]))
    slopes = np.diff([model.predict({"firm": firms, "x": [x] * 15}) for x in (1, 2)], axis=0)[0]
    pattern = rf"{NUMBER} (higher|lower) \(where firm is (\w+)\)"
    for (size, direction, firm), at in zip(
        re.findall(pattern, model.explain()), (slopes.argmin(), slopes.argmax()), strict=True
    ):
        assert firm == firms[at]
        assert_rounds_to(size, slopes[at] * (1 if direction == "higher" else -1))
