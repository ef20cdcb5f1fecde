"""Reads each sentence of an explanation as a person would, and works out its numbers from `predict`."""

import itertools
import re

import numpy as np
import pytest
from scipy import stats
from support.explained import assert_rounds_to, bullets
from support.means_cases import DATA

from linmod import lm

ROWS = DATA | {"high": [y > 27 for y in DATA["y"]], "tiny": [x / 200 for x in DATA["x"]]}
LEVELS = {"a": ["A", "B", "C"], "b": ["u", "v"], "l": [False, True], "k": sorted(set(DATA["k"])), "z": [0, 1]}
NUMBERS = ["x", "u", "e", "tiny"]
NUMBER = r"([-+]?[\d.]+(?:e[-+]\d+)?)%?"
CHANGE = re.compile(rf"{NUMBER}(?: percentage points)? (higher|lower) \(95% CI {NUMBER} to {NUMBER}\)")
VALUE = re.compile(rf": {NUMBER} \(95% CI {NUMBER} to {NUMBER}\)")


def interacting(formula):
    """A response in which the product of the formula's columns is too strong to miss."""
    columns = [ROWS[name] for name in re.findall(r"\b[abxuz]\b", formula)]
    numbers = [np.unique(each, return_inverse=True)[1] if isinstance(each[0], str) else each for each in columns]
    return ROWS["y"] + 9 * np.prod(np.add(numbers, 1), axis=0)


def value_of(name, text):
    return text if name in "ab" else text == "TRUE" if name == "l" else float(text)


def change_in(sentence):
    """What the sentence does to a row to get the two predictions that it compares."""

    def to(name, text):
        return lambda row: row | {name: value_of(name, text)}

    def by(name, move):
        return lambda row: row | {name: move(row[name])}

    if found := re.search(r"each increase of ([\d.]+) in (\w+)", sentence):
        return by(found[2], lambda value: value + float(found[1])), dict
    for words, multiple in (("1% increase in", 1.01), ("doubling of", 2), ("tenfold increase in", 10)):
        if found := re.search(rf"each {words} (\w+)", sentence):
            return by(found[1], lambda value, multiple=multiple: value * multiple), dict
    if found := re.search(r"one standard deviation in (\w+)", sentence):
        return by(found[1], lambda value: value + np.std(ROWS[found[1]], ddof=1)), dict
    if found := re.search(r"as (\w+) goes from (\S+) to (-?[\d.]*\d)", sentence):
        return to(found[1], found[3]), to(found[1], found[2])
    found = re.search(r"(\w+) is (\S+) rather than (\w+)", sentence)
    found = found or re.search(r"where (\w+) is (\w+): .* than where it is (\w+)", sentence)
    return to(found[1], found[2]), to(found[1], found[3])


def grid_at(sentence):
    """Every combination of levels, with numbers at their means, except as the sentence says."""
    held = re.findall(r"(?:[wW]here|and|,) (\w+) is (-?[\w.]*\w)(?![\w.]* rather)", sentence)
    held = {name: value_of(name, text) for name, text in held if name in (*LEVELS, *NUMBERS)}
    means = {name: np.mean(ROWS[name]) for name in NUMBERS}
    return [means | dict(zip(LEVELS, cell, strict=True)) | held for cell in itertools.product(*LEVELS.values())]


def claims(text):
    """Each number that has an interval: its match, the words that introduce it, and the rows that it weighs."""
    for lead, bullet in bullets(text).items():
        opening = bullet.text.rpartition(". ")[2] if bullet.text.endswith(":") else ""
        for sentence in (bullet.text, *(f"{opening} {detail}" for detail in bullet.details)):
            grid = grid_at(sentence)
            if found := CHANGE.search(sentence):
                after, before = change_in(sentence)
                yield (
                    found,
                    sentence,
                    [*map(after, grid), *map(before, grid)],
                    np.repeat([1, -1], len(grid)) / len(grid),
                )
            if lead != "Intercept" and "second change" not in sentence and (found := VALUE.search(sentence)):
                yield found, sentence, grid, np.full(len(grid), 1 / len(grid))


@pytest.mark.parametrize(
    ("formula", "options"),
    [
        ("y ~ u + e", {}),
        ("y ~ x + a + l + z + factor(k)", {"weights": "w"}),
        ("y ~ tiny + scale(u)", {"se": "HC3"}),
        ("s ~ a * x", {"cluster": "firm"}),
        ("s ~ x * u + b", {}),
        ("s ~ a * b", {}),
        ("s ~ a * b", {"subset": '!(a == "A" & b == "v")'}),
        ("s ~ a/x", {}),
        ("s ~ x * u * b", {}),
        ("s ~ x * z", {}),
        ("s ~ a * u", {"contrasts": {"a": "sum"}}),
        ("s ~ a * b", {"contrasts": {"a": "helmert"}}),
        ("s ~ poly(x, 2) * b", {}),
        ("y ~ 0 + a + x", {}),
        ("y ~ 0 + x + u", {}),
        ("y ~ x + I(x^2) + b", {}),
        ("y ~ log(x) + log2(e)", {}),
        ("log(y) ~ log10(x) + a + u", {}),
        ("log2(y) ~ log(x, 3) + b", {}),
        ("log10(y) ~ u + b", {}),
        ("log(y) ~ ns(x, 3) + l", {}),
        ("high ~ u + a", {}),
        ("high ~ u + b", {"se": "HC1"}),
    ],
)
def test_every_number_is_a_difference_of_predictions(formula, options):
    model = lm(formula, ROWS | {"s": interacting(formula)}, **options)
    kept = ~np.isnan(model.tidy()["estimate"])
    covariance = np.asarray(model.vcov())[np.ix_(kept, kept)]
    # A model of one of the model matrix's columns predicts that column for any row.
    columns = [
        model.update("column ~ .", data=ROWS | {"column": each}) for each in np.asarray(model.model_matrix()).T[kept]
    ]
    df = len(set(ROWS["firm"])) - 1 if "cluster" in options else model.df_residual
    base = {"log(y)": np.e, "log2(y)": 2, "log10(y)": 10}.get(formula.split()[0])

    text = model.explain()
    assert "leave out" not in text
    found = list(claims(text))
    assert len(found) >= 2
    for match, sentence, listed, weights in found:
        rows = {name: [row[name] for row in listed] for name in listed[0]}
        estimate = weights @ model.predict(rows)
        gradient = np.array([weights @ column.predict(rows) for column in columns])
        error = np.sqrt(gradient @ covariance @ gradient)
        numbers = estimate + np.array([0, -1, 1]) * stats.t.ppf(0.975, df) * error
        change = match.re is CHANGE
        if base:
            numbers = 100 * (base**numbers - 1) if change else base**numbers
        elif formula.startswith("high"):
            numbers *= 100
        shown = match.groups()
        if change:
            shown = [shown[0] if shown[1] == "higher" else f"-{shown[0]}", *shown[2:]]
            assert all(end[0] in "+-" for end in shown[1:])
        for each, number in zip(shown, numbers, strict=True):
            assert_rounds_to(each, number)
        p_value = 2 * stats.t.sf(abs(estimate / error), df)
        if change and "than where it is" not in sentence and ": " in sentence:
            assert ("no clear change" in sentence) == (p_value >= 0.05)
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
        ("y ~ ns(x, 3) + b", "y ~ x + b", "of curvature"),
        ("y ~ a * x + twice + u", "y ~ a + x + u", "depends on a"),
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


def test_many_slopes_are_summed_up_by_their_extremes():
    firms = sorted(set(ROWS["firm"]))
    steep = np.add(ROWS["y"], 5 * np.array([firms.index(firm) - 4 for firm in ROWS["firm"]]) * ROWS["x"])
    model = lm("y ~ firm * x", ROWS | {"y": steep})
    slopes = np.diff([model.predict({"firm": firms, "x": [x] * 15}) for x in (1, 2)], axis=0)[0]
    found = re.findall(rf"{NUMBER} (higher|lower) where firm is (\w+)", bullets(model.explain())["x"].text)
    for (size, direction, firm), at in zip(found, (slopes.argmin(), slopes.argmax()), strict=True):
        assert firm == firms[at]
        assert_rounds_to(size, slopes[at] * (1 if direction == "higher" else -1))


@pytest.mark.parametrize("options", [{}, {"se": "HC1"}, {"contrasts": {"g": "sum"}}])
def test_hundreds_of_levels_are_tested_as_by_their_coefficients(options):
    random = np.random.default_rng(1)
    data = {"g": [f"g{i:03}" for i in range(300)] * 4, "x": random.random(1200), "y": random.random(1200)}
    model = lm("y ~ g + x", data, **options)
    estimates, covariance = model.tidy()["estimate"][1:-1], np.asarray(model.vcov())[1:-1, 1:-1]
    statistic = estimates @ np.linalg.solve(covariance, estimates) / 299
    assert model.anova(type=2)["statistic"][0] == pytest.approx(statistic, 1e-9)
    text, fitted = bullets(model.explain())["g"].text, model.predict({"g": data["g"][:300], "x": [0] * 300})
    assert_rounds_to(re.search(r"F = (\S+) on 299", text)[1], statistic)
    gap, high, low = re.search(r"(\S+) higher where g is g(\d+) than where it is g(\d+)", text).groups()
    assert (int(high), int(low)) == (fitted.argmax(), fitted.argmin())
    assert_rounds_to(gap, np.ptp(fitted))
