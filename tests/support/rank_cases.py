"""Seeded small designs near the edge of rank deficiency, whose truth is known from how they were made.

`python tests/support/rank_cases.py 5000` compares that many with R, and prints each break of the rank rule.
"""

import json
import subprocess
import sys
import warnings
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from linmod import DataError, lm

RECORDED = 400
SCRIPT = Path(__file__).parents[1] / "references" / "rank.R"


@dataclass
class Part:
    """Terms that are independent of any other part's. In them, `#` stands for the part's number."""

    data: dict
    real: list = field(default_factory=list)  # must be kept, whatever R does
    either: list = field(default_factory=list)  # real variation, for which the evidence may be too weak
    rounding: list = field(default_factory=list)  # only rounding sets these apart from the part's earlier terms


def prices(rng, n):
    return (10 ** rng.uniform(0, 6) * rng.lognormal(0, rng.choice([0.1, 1, 3]), n)).round(2)


def constant(rng, n):
    net, fee = prices(rng, n), rng.choice([0.3, 0.07, 19.99, 1234.56])
    gross, x = (net + fee).round(2), rng.normal(size=n)
    made = [
        gross - net,
        (gross - net) * 1.1,
        np.log(gross - net),
        (net * 1.0001 - net) / (net + 1e-300) + (net == 0) * 1e-4,
        (gross - net).round(12),
        np.array([float(f"{value:.15g}") for value in gross - net]),
        np.diff(np.arange(n + 1) * 0.1 + 10 ** rng.integers(1, 7)),
        np.sin(x) ** 2 + np.cos(x) ** 2,
        np.float32(1 + x * x) * np.float32(0.7) / np.float32(1 + x * x).astype(float),
        (gross - net) + 1e9,
        (gross - net) * 1e9,
    ]
    data = {"net#": net, "gross#": gross, "fee#": made[rng.integers(len(made))], "x#": x}
    fee = rng.choice(["fee#", "fee#", "I(gross# - net#)", "I((gross# - net#)/3)", "sqrt(gross# - net#)"])
    forms = [[fee], [fee, f"I({fee}^2)"], [f"I({fee}^3)"], [fee, f"x#:{fee}"], [f"x#:{fee}"]]
    return Part(data, either=["x#"], rounding=forms[rng.integers(len(forms))])


def constant_in_groups(rng, n):
    net, g = prices(rng, n), np.arange(n) % 3
    fee = ((net + np.array([0.3, 0.5, 0.7])[g]).round(2) - net) * rng.choice([1, 1.1])
    rng.shuffle(order := np.arange(n))
    data = {"g#": g[order], "fee#": fee[order]}
    return Part(data, either=["factor(g#)"], rounding=[rng.choice(["fee#", "factor(g#):fee#"])])


def total(rng, n):
    parts = 10 ** rng.uniform(0, 10) + 10 ** rng.uniform(-1, 3) * rng.normal(size=(2, n))
    columns = np.array([*parts, parts.sum(axis=0)])
    stored = [columns, columns.round(2), columns.round(5), np.float32(columns), np.float32(columns).astype(float)]
    data = dict(zip(["a#", "b#", "total#"], stored[rng.integers(len(stored))], strict=True))
    return Part(data, either=["a#", "b#"], rounding=["total#"])


def shares(rng, n):
    columns = rng.dirichlet(np.full(3, 10 ** rng.uniform(0, 7)), n).T
    stored = [columns, columns.round(8), np.float32(columns), 100 * columns]
    data = dict(zip(["a#", "b#", "c#"], stored[rng.integers(len(stored))], strict=True))
    return Part(data, either=["a#", "b#"], rounding=[rng.choice(["c#", "I(a# + b# + c#)"])])


def two_units(rng, n):
    celsius, x = (20 + 3 * rng.normal(size=n)).round(rng.choice([1, 9])), rng.normal(size=n)
    store = rng.choice([np.float32, np.float64])
    data = {"c#": store(celsius), "k#": store(celsius + 273.15), "x#": x}
    forms = [(["c#"], ["k#"]), (["c#", "x#", "c#:x#"], ["k#", "k#:x#"]), (["c#", "I(c#^2)"], ["k#", "I(k#^2)"])]
    either, rounding = forms[rng.integers(len(forms))]
    return Part(data, either=either, rounding=rounding)


def coordinates(rng, n):
    latitude = 45.5 + 10 ** rng.uniform(-5, -1) * rng.normal(size=n)
    data = {"lat#": latitude.round(rng.choice([6, 7, 15])), "north#": (latitude * 111_132.9).round(rng.choice([2, 9]))}
    if rng.random() < 0.5:
        return Part(data, either=["lat#"], rounding=["north#"])
    return Part(data, either=["lat#", "I(lat#^2)"], rounding=["north#", "I(north#^2)"])


def identifiers(rng, n):
    serial = rng.permutation(3 * n)[:n]
    data = {"id#": (10 ** rng.integers(6, 16) + serial).astype(rng.choice([np.int64, np.float64])), "serial#": serial}
    return Part(data, real=["id#"], rounding=["serial#"] * rng.integers(2))


def timestamps(rng, n):
    elapsed = rng.uniform(0, 10 ** rng.uniform(1, 4), n)
    time = [1.7e9 + elapsed, (1.7e9 + elapsed).round(3), 17 * 10**17 + np.int64(elapsed * 1e9)][rng.integers(3)]
    data = {"t#": time, "elapsed#": elapsed, "x#": rng.normal(size=n)}
    real = [["t#"], ["t#", "I(t#^2)"], ["t#", "x#", "t#:x#"]][rng.integers(3)]
    return Part(data, real=real, rounding=["elapsed#"] * rng.integers(2))


def offset(rng, n):
    x = [rng.normal(size=n), rng.normal(size=n).round(1), rng.permutation(np.linspace(0, 1, n))][rng.integers(3)]
    return Part({"x#": 1e9 + x}, real=["x#"])


def years(rng, n):
    year = rng.permutation(2010 + np.arange(n) % 12 * rng.choice([1, 0.25, 1 / 12]))
    stored = year.astype(rng.choice([np.float32, np.float64]))
    if rng.random() < 0.3:
        return Part({"year#": stored, "square#": stored**2}, either=["year#", "square#"])
    return Part({"year#": stored}, real=["year#", "I(year#^2)", "I(year#^3)"])


def near_copy(rng, n):
    x, gap = rng.normal(size=(2, n))
    x = x + 10 ** rng.uniform(-1, 5)
    return Part({"x#": x, "z#": x + 10 ** rng.uniform(-9, -3) * gap}, either=["x#", "z#"])


def groups_of_any_scale(rng, n):
    g = rng.permutation(np.arange(n) % 2)
    data = {"g#": g, "x#": rng.uniform(1, 4, n) * np.where(g == rng.integers(2), 10 ** rng.uniform(0, 18), 1)}
    return Part(data, either=["factor(g#)", "factor(g#):x#"])


MAKERS = [constant, constant, constant, constant_in_groups, total, total, shares, two_units, coordinates, identifiers]
MAKERS += [timestamps, offset, years, near_copy, groups_of_any_scale]


def make(seed):
    """The formula, the data, and each term's truth. The terms stay in order, since `:` terms are written last."""
    rng = np.random.default_rng(seed)
    count = rng.integers(1, 4)
    n = int(rng.choice([12, 30, 100])) + 8 * (count - 1)
    data, truths = {"y": rng.normal(size=n), "last": rng.normal(size=n)}, {}
    for number in range(count):
        part = MAKERS[rng.integers(len(MAKERS))](rng, n)
        data |= {name.replace("#", f"_{number}"): values for name, values in part.data.items()}
        for truth in ("real", "either", "rounding"):
            truths |= {str(term).replace("#", f"_{number}"): truth for term in getattr(part, truth)}
    truths["last"] = "real"
    return f"y ~ {' + '.join(sorted(truths, key=lambda term: ':' in term))}", data, truths


def kept_by_r(count):
    """For each seed, a 1 or a 0 for each column. The numbers go to R in hexadecimal, which is exact."""
    cases = [
        {"formula": formula, "data": {name: [float(v).hex() for v in values] for name, values in data.items()}}
        for formula, data, _ in map(make, range(count))
    ]
    done = subprocess.run(["Rscript", SCRIPT, "-"], input=json.dumps(cases), capture_output=True, text=True, check=True)
    return done.stdout.split()


def breaks(seed, in_r):
    """The ways in which linmod's choice of columns departs from the rule, given R's choice."""
    formula, data, truths = make(seed)
    with warnings.catch_warnings(action="ignore"):
        try:
            model = lm(formula, data)
        except DataError as error:
            return [str(error)]
    schema = model._fit.schema
    labels = ["1", *(term.label for term in schema.terms.terms)]
    by_variables = {frozenset(term.split(":")): truth for term, truth in truths.items()} | {frozenset("1"): "real"}
    found, rescued, incomplete = [], set(), set()
    for (name, estimate), term, r_kept in zip(model.coef().items(), schema.column_terms, in_r, strict=True):
        truth, part = by_variables[frozenset(labels[term].split(":"))], labels[term].partition("_")[2][:1]
        if np.isnan(estimate):
            if truth == "either":
                incomplete.add(part)  # so a later term of the part may hold this one's real variation
            if truth == "real":
                found.append(f"{name} is dropped, but its variation is real")
            elif r_kept == "1" and not (truth == "rounding" and part in rescued):
                found.append(f"{name} is dropped, but R keeps it")
        elif r_kept == "0":
            rescued.add(part)
            if truth == "rounding" and part not in incomplete:
                found.append(f"{name} is rescued, but its variation is rounding")
    return found


if __name__ == "__main__":
    if sys.argv[1] == "record":
        print(json.dumps(kept_by_r(RECORDED)))
    else:
        choices = kept_by_r(int(sys.argv[1]))
        faults = [(seed, fault) for seed, in_r in enumerate(choices) for fault in breaks(seed, in_r)]
        for seed, fault in faults:
            print(f"seed {seed}: {fault}, in {make(seed)[0]}")
        sys.exit(f"{len(faults)} breaks of the rule" if faults else 0)
