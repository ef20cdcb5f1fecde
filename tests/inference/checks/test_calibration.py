"""Data whose truth is known: sound data seldom gets a caution, and a planted fault is named first and then cured."""

import numpy as np
import pytest

from linmod import lm


def rows(random, n):
    x, z, e = random.normal(size=(3, n))
    d = {"x": x, "z": z, "e": e, "g": np.resize(["a", "b", "c"], n), "size": random.uniform(1, 30, n)}
    return d | {"w": random.uniform(0.1, 5, n), "site": np.arange(n) // 10, "row": np.arange(n)}


def regression(n, response, formula="y ~ x + z + g", **options):
    def model(random):
        d = rows(random, n)
        d["y"] = response(random=random, **d)
        del d["e"]
        return lm(formula, d, **options)

    return model


def layout(formula, a, b, replicates):
    def model(random):
        i, j, _ = np.indices((a, b, replicates)).reshape(3, -1)
        y = random.normal(0, 2, a)[i] + random.normal(0, 2, b)[j] + random.normal(size=len(i))
        return lm(formula, {"y": y, "a": i.astype(str), "b": j.astype(str)})

    return model


def by_site(random, site):
    return random.normal(size=site[-1] + 1)[site]


def clustered(random):
    d = rows(random, 400)
    d["x"], d["z"] = by_site(random, d["site"]), by_site(random, d["site"])
    return lm("y ~ x + z", d | {"y": d["x"] + d["e"] + by_site(random, d["site"])}, cluster="site")


def panel(formula, fault=lambda x, z, e: e, **options):
    def model(random):
        d = rows(random, 300)
        d["x"] += by_site(random, d["site"])
        y = d["x"] + 3 * by_site(random, d["site"]) + fault(d["x"], d["z"], d["e"])
        return lm(formula, d | {"y": y, "twin": d["x"] + d["z"] / 100}, **options)

    return model


def serial(e, row, **_):
    return np.convolve(e, 0.7 ** np.arange(20))[: len(row)]


def twins(random):
    d = rows(random, 80)
    return lm("y ~ x + twin + g", d | {"twin": d["x"] + d["z"] / 50, "y": d["x"] + d["e"]})


def far_row(random):
    d = rows(random, 40)
    d["y"] = d["x"] + d["e"] / 2
    d["x"][11], d["y"][11] = 12, -12
    return lm("y ~ x + z", d)


def plain(x, z, e, **_):
    return 3 * x + 0.3 * z + e


SOUND = {
    "8 rows": regression(8, plain, "y ~ x"),
    "12 rows, 5 coefficients": regression(12, plain),
    "100 rows": regression(100, plain),
    "skewed predictor": regression(25, lambda x, e, **_: np.exp(x) + e, "y ~ exp(x) + z"),
    "uncentred": regression(60, plain, "y ~ I(x + 20) * g + size + I(size^2) + z"),
    "through zero": regression(30, lambda size, e, **_: size + e, "y ~ 0 + size"),
    "weights": regression(80, lambda x, e, w, **_: x + e / np.sqrt(w), weights="w"),
    "robust": regression(150, lambda x, e, **_: x + e * np.exp(x / 5), se="HC3"),
    "clustered": clustered,
    "Newey-West": regression(200, serial, "y ~ row + x", se="HAC", lags=12),
    "spline": regression(120, lambda size, e, **_: np.sin(size / 6) + e, "y ~ ns(size, 4) + g"),
    "absorbed": panel("y ~ x + z | site"),
    "absorbed twice": panel("y ~ x + z | site + g", cluster="site"),
    "pairs": layout("y ~ a + b", 15, 2, 1),
    "blocks": layout("y ~ a + b", 6, 5, 1),
    "2 x 2, three times": layout("y ~ a * b", 2, 2, 3),
    "5 x 6, twice": layout("y ~ a * b", 5, 6, 2),
    "4 x 5, three times": layout("y ~ a * b", 4, 5, 3),
}
# The model, the check that must come first, and what its verdict must name.
FAULTY = {
    "weak curve": (regression(100, lambda x, z, e, **_: 3 * x + 0.8 * z**2 + e), "linearity", "with z"),
    "large data": (regression(30_000, lambda x, z, e, **_: 3 * x + 0.3 * z**2 + e), "linearity", "with z"),
    "large, wavy": (regression(30_000, lambda x, z, e, **_: x + np.sin(2 * z) + e), "linearity", "with z"),
    "logarithm": (regression(100, lambda size, e, **_: 4 * np.log(size) + e, "y ~ size * g"), "linearity", "size"),
    "spline": (regression(200, lambda size, e, **_: np.sin(size / 2) + e / 3, "y ~ ns(size, 3)"), "linearity", "size"),
    "weighted curve": (regression(100, lambda z, e, w, **_: z**2 + e / np.sqrt(w), weights="w"), "linearity", "with z"),
    "clustered curve": (regression(400, lambda z, e, **_: z**2 / 2 + e, cluster="site"), "linearity", "with z"),
    "no intercept": (regression(40, lambda size, e, **_: 9 + size + e, "y ~ 0 + size"), "linearity", "intercept"),
    "slopes by group": (regression(100, lambda z, g, e, **_: 2 * z * (g == "b") + e), "additivity", "z depends on g"),
    "product": (regression(100, lambda x, z, e, **_: x * z + e), "additivity", "x depends on z"),
    "fan": (regression(150, lambda x, e, **_: x + e * np.exp(x / 2)), "equal_variance", "x"),
    "U": (regression(200, lambda z, e, **_: e * (0.3 + abs(z))), "equal_variance", "with z"),
    "spread by group": (regression(120, lambda g, e, **_: e * np.where(g == "c", 4, 1)), "equal_variance", "of g"),
    "counts": (regression(300, lambda g, random, **_: random.poisson(np.where(g == "a", 1, 9))), "equal_variance", ""),
    "skew": (regression(150, lambda e, **_: np.exp(0.6 * e)), "normality", "right"),
    "additive skew": (regression(150, lambda x, e, **_: 3 * x + np.exp(0.5 * e)), "normality", "right"),
    "series": (regression(100, serial), "independence", "similar"),
    "groups": (regression(200, lambda e, site, random, **_: e + by_site(random, site)), "independence", "by site"),
    "wild row": (regression(100, lambda e, row, **_: e + 9 * (row == 41)), "outliers", "Row 42"),
    "far row": (far_row, "outliers", "Row 12"),
    "absorbed curve": (panel("y ~ x + z | site + g", lambda x, z, e: x**2 / 2 + e), "linearity", "with x"),
    "absorbed product": (panel("y ~ x + z | site", lambda x, z, e: x * z + e, cluster="site"), "additivity", "x"),
    "absorbed fan": (panel("y ~ x + z | site + g", lambda x, z, e: e * np.exp(z / 2)), "equal_variance", "z"),
    "absorbed wild row": (panel("y ~ x | site", lambda x, z, e: e + 9 * (z == z[7])), "outliers", "Row 8"),
    "absorbed twins": (panel("y ~ x + twin | site"), "collinearity", "twin"),
    "twins": (twins, "collinearity", "twin"),
    "redundant": (regression(50, plain, "y ~ x + z + I(2 * x)"), "collinearity", "I(2 * x)"),
}  # fmt: skip


@pytest.mark.parametrize("design", SOUND)
def test_sound_data_is_cautioned_under_one_time_in_ten(design):
    random = np.random.default_rng(0)
    assert np.mean([bool(SOUND[design](random).check().failed) for _ in range(100)]) < 0.1


@pytest.mark.parametrize("fault", FAULTY)
def test_a_fault_is_named_first_and_its_advice_cures_it(fault):
    (make, name, words), random, cured = FAULTY[fault], np.random.default_rng(0), 0
    for _ in range(10):
        model = make(random)
        if (first := next(iter(model.check().failed), None)) and first.name == name and words in first.verdict:
            assert str(first.remedy) in first.advice
            typed = eval(str(first.remedy), {"model": model})
            assert str(typed.tidy()) == str(first.remedy.apply(model).tidy())
            is_cured = typed.check()[name].passed is not False
            assert is_cured or "clears" not in first.advice
            cured += is_cured
    assert cured >= 8


@pytest.mark.parametrize("n", [100, 20_000])
@pytest.mark.parametrize(("formula", "shift"), [("y ~ x + z", 0), ("y ~ x + z", -3), ("log(y) ~ x + z", 1)])
def test_every_call_that_is_advised_works_on_counts_with_zeros_and_on_negative_values(n, formula, shift):
    model = regression(n, lambda x, random, **_: random.poisson(np.exp(x)) + shift, formula)(np.random.default_rng(0))
    remedies = {check.remedy for check in model.check().failed if check.remedy}
    assert remedies
    for remedy in remedies:
        assert "log(.)" not in str(remedy)
        assert remedy.apply(model).nobs > 0.9 * n


def test_a_remedy_for_a_curve_keeps_a_product_that_has_the_predictor():
    model = regression(200, lambda x, z, e, **_: x * z + x**2 + e, "y ~ I(x * z)")(np.random.default_rng(0))
    assert "I(x * z)" in model.check()["linearity"].remedy.apply(model).formula


def test_an_absorbed_fit_is_checked_as_far_as_its_dummies_would_be():
    absorbed, dummies = (panel(f"y ~ x + z {each}")(np.random.default_rng(0)) for each in ("| site", "+ factor(site)"))
    checks = absorbed.check()
    for name in "outliers", "influence":
        assert checks[name].statistic == pytest.approx(dummies.check()[name].statistic)
    covariance = np.asarray(dummies.vcov())[1:3, 1:3]
    squared_correlation = covariance[0, 1] ** 2 / covariance.diagonal().prod()
    assert checks["collinearity"].statistic == pytest.approx(1 / (1 - squared_correlation))
    assert checks["independence"].passed is None
    assert checks["independence"].remedy.apply(absorbed).check()["independence"].remedy is None


def test_checks_of_single_rows_do_not_apply_without_leverage():
    random = np.random.default_rng(0)
    d = rows(random, 15_000) | {"firm": random.integers(0, 1200, 15_000)}
    checks = lm("e ~ x + z | site + firm", d).check()
    assert not checks.failed
    assert [check.name for check in checks if check.passed is None] == ["independence", "outliers", "influence"]
