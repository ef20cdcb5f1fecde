import numpy as np
import pytest
from support.means_cases import DATA, RECORDED, assert_table, describe

from linmod import LinmodError, lm, load


@pytest.mark.parametrize("batch_rows", [11, 1000])
@pytest.mark.parametrize("case", RECORDED["robust"], ids=describe)
def test_agrees_with_sandwich(case, batch_rows, monkeypatch):
    monkeypatch.setattr("linmod.data.memory.BATCH_ROWS", batch_rows)
    model = lm(case["formula"], DATA, **case["options"])
    tidy = model.tidy()
    kept = ~np.isnan(tidy["estimate"])
    assert_table({name: tidy[name][kept] for name in tidy}, case["tidy"])
    assert np.isnan(tidy["std_error"][~kept]).all()
    np.testing.assert_allclose(model.confint()["conf_low"][kept], case["tidy"]["conf_low"], 1e-8)
    np.testing.assert_allclose(np.asarray(model.vcov())[np.ix_(kept, kept)], case["vcov"], 1e-8, 1e-12)
    assert_table(model.glance(), {name: [value] for name, value in case["glance"].items()})
    assert_table(model.predict(RECORDED["new"], interval="confidence"), case["band"])
    if "emmeans" in case:
        assert_table(model.emmeans("a", at=case["at"]), case["emmeans"])
        assert_table(model.pairs("a", at=case["at"]), case["pairs"], tukey=True)


@pytest.mark.parametrize("errors", [{"se": "HC3"}, {"cluster": "firm"}])
def test_a_predictor_far_from_zero_has_the_same_errors(errors):
    times = np.round(np.array(DATA["x"]) * 64) / 64
    near, far = (lm("y ~ a * t", DATA | {"t": times + origin}, **errors).tidy() for origin in (0, 1.7e9))
    np.testing.assert_allclose(far["std_error"][3:], near["std_error"][3:], 1e-10)


def test_a_cluster_for_each_row_gives_hc1():
    data = DATA | {"row": np.arange(120) * 10**12}
    clustered, robust = lm("y ~ a + x", data, cluster="row"), lm("y ~ a + x", data, se="HC1")
    np.testing.assert_allclose(clustered.vcov(), robust.vcov(), 1e-11)


def test_a_cluster_with_only_zero_weights_is_not_counted():
    weights = np.array(DATA["firm"]) != "f1"
    zeroed = lm("y ~ x", DATA, cluster="firm", weights=weights * 1.0)
    np.testing.assert_allclose(zeroed.tidy(), lm("y ~ x", DATA, cluster="firm", subset=weights).tidy(), 1e-11)


def test_fewer_clusters_than_coefficients_leave_no_overall_test():
    model = lm("y ~ x + u + e + w", DATA, cluster="a")
    assert np.isfinite(model.tidy()["std_error"]).all()
    assert np.isnan(model.glance()["statistic"][0])


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        ({"g": ["a"] * 3 + ["b"]}, {"se": "HC3"}, "leverage is 1 in row 4"),
        ({"g": list("aabb"), "c": [1] * 4}, {"cluster": "c"}, "at least two clusters"),
        ({"g": list("abcd")}, {"se": "HC0"}, "fits every row exactly"),
    ],
)
def test_undefined_errors_are_refused(data, options, message):
    with pytest.raises(LinmodError, match=message):
        lm("y ~ g", data | {"y": [1.0, 3, 2, 7]}, **options)


@pytest.mark.parametrize("seed", range(5))
def test_the_first_row_with_full_leverage_is_named(seed):
    x, y = np.random.default_rng(seed).normal(size=(2, 12))
    with pytest.raises(LinmodError, match="leverage is 1 in row 5:"):
        lm("y ~ x + g", {"x": x, "y": y, "g": list("aaaabcdefghi")}, se="HC3")


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, (False, "classical", None, None)),
        ({"se": "HC2"}, (True, "HC2", None, None)),
        ({"cluster": "firm"}, (True, "clustered", "firm", len(set(DATA["firm"])))),
        ({"cluster": "firm", "se": "HC1"}, (True, "clustered", "firm", len(set(DATA["firm"])))),
    ],
)
def test_a_covariance_knows_its_kind_also_when_loaded(options, expected, tmp_path):
    model = lm("y ~ x", DATA, **options)
    model.save(tmp_path / "model.json")
    for each in (model, load(tmp_path / "model.json")):
        covariance = each._fit.covariance
        assert (covariance.robust, covariance.name, covariance.cluster, covariance.cluster_count) == expected
