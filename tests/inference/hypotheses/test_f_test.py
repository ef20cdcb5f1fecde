import numpy as np
import pytest
from support.comparing_cases import DATA, assert_table, each_case, exact_rss, fit, reloaded, timestamps

from linmod import LinmodError, lm


@each_case("test")
def test_matches_car(case):
    assert_table(fit(case["formula"], **case["options"]).test(case["hypothesis"]), case["table"])


@pytest.mark.parametrize("options", [{}, {"se": "HC3"}, {"cluster": "site"}])
def test_one_coefficient_gives_its_t_test(options, tmp_path):
    model = fit("y ~ x * a + I(u * 1e120)", **options)
    loaded = reloaded(model, tmp_path)
    for row in model.tidy().rows():
        assert_table(loaded.test(row["term"]), {"statistic": [row["statistic"] ** 2], "p_value": [row["p_value"]]})
    assert ("Wald" in str(model.test("x"))) == bool(options)


def test_redundant_equations_count_once():
    model = fit("y ~ x + z + u")
    table = model.test(["x = z", "z = u + 0.1", "x - 0.3 = u - 0.2"])
    assert table["df"][0] == 2
    assert table["statistic"][0] == pytest.approx(model.test("x = z = u + 0.1")["statistic"][0])
    assert "follow from the others" in str(table)


def test_contradictory_equations_are_refused():
    with pytest.raises(LinmodError, match="'x = u \\+ 1' contradicts"):
        fit("y ~ x + z + u").test(["x = z", "z = u", "x = u + 1"])


def test_aliased_coefficients():
    model, expected = fit("y ~ x + twice + a"), fit("y ~ x + a").test("x = 1")["statistic"][0]
    estimable, conditional = model.test("x + 2 * twice = 1"), model.test("x = 1")
    assert [estimable["statistic"][0], conditional["statistic"][0]] == pytest.approx([expected, expected])
    assert not estimable.notes
    assert not model.test("aq = ar").notes
    assert "takes the aliased twice to be zero" in str(conditional)
    for table in (model.test("twice = 0"), model.test("x = twice"), fit("y ~ a * e").test("ar:eB")):
        assert np.isnan(table["p_value"][0])
        assert "cannot estimate" in str(table)


@pytest.mark.parametrize(
    ("hypothesis", "restricted"),
    [(["t", "I(t^2)", "I(t^3)"], ["s"]), (["t", "I(t^2)"], ["I(t^3)", "s"]), (["s", "t"], ["I(t^2)", "I(t^3)"])],
)
def test_joint_hypotheses_are_exact_far_from_zero(hypothesis, restricted):
    data, terms = timestamps(60), ["t", "I(t^2)", "I(t^3)", "s"]
    rss = exact_rss(data, terms)
    expected = (exact_rss(data, restricted) - rss) / len(hypothesis) / (rss / 55)
    table = lm(f"y ~ {' + '.join(terms)}", data, weights="w").test(hypothesis)
    assert table["statistic"][0] == pytest.approx(float(expected), rel=1e-9)


def test_a_fitted_value_far_from_zero():
    data = timestamps()
    centred = data | {"t": data["t"] - 1.7e9, "y": data["y"] - 1.7e9}
    found = lm("y ~ t", data).test("(Intercept) + 1.7e9 * t = 1700000001")
    assert found["statistic"][0] == pytest.approx(lm("y ~ t", centred).test("(Intercept) = 1")["statistic"][0], 1e-10)


def test_too_few_clusters():
    table = lm("y ~ x + z", DATA, cluster="b").test(["x", "z"])
    assert np.isnan(table["statistic"][0])
    assert "too few clusters" in str(table)


@pytest.mark.parametrize("hypothesis", [[], None, 3, ["x = 0", 1], "x = 1e300 * 1e300"])
def test_bad_hypotheses_are_refused(hypothesis):
    with pytest.raises(LinmodError, match="hypothesis"):
        fit("y ~ x").test(hypothesis)
