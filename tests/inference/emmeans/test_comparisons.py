import pickle

import numpy as np
import pytest
from support.contrast_cases import CASES, DATA, answer
from support.means_cases import assert_table, describe

from linmod import LinmodError, lm
from linmod.inference.emmeans.contrast_weights import contrasts_of


@pytest.mark.parametrize("case", CASES, ids=describe)
def test_agrees_with_emmeans(case):
    table, expected = answer(lm(case["formula"], DATA, **case["options"]), case), dict(case["table"])
    if case["exact"]:
        # Both sides integrate over points, which promises linmod three digits and R an error of about 1e-4.
        np.testing.assert_allclose(table["p_value"], np.array(expected.pop("p_value"), float), 2e-3, 1e-4)
        for name in ("conf_low", "conf_high"):
            gaps = (table[name] - np.array(expected.pop(name), float)) / table["std_error"]
            assert np.nanmax(np.abs(gaps)) < 3e-3
    if case["arguments"].get("adjust") == "sidak":
        # R forms 1 - (1 - p)^k, which errs by a rounding for each of up to ten tests.
        np.testing.assert_allclose(table["p_value"], np.array(expected.pop("p_value"), float), 1e-6, 10 * 2.0**-53)
    assert_table(table, expected, tukey=case["tukey"])


def test_dunnett_gives_the_same_bits_on_every_run():
    first, second = (lm("y ~ a * x", DATA, se="HC3").pairs("a", control="A") for _ in range(2))
    assert first == second


def test_dunnett_holds_its_error_rate_when_unbalanced():
    sizes = np.array([2, 30, 5, 12, 3])
    random = np.random.default_rng(3)
    table = lm("y ~ g", {"y": random.normal(size=52), "g": np.repeat(list("abcde"), sizes)}).pairs("g", control="a")
    means = random.normal(size=(400_000, 5)) / np.sqrt(sizes)
    largest = np.abs((means[:, 1:] - means[:, :1]) / np.sqrt(1 / sizes[1:] + 1 / 2)).max(axis=1)
    largest /= np.sqrt(random.chisquare(47, len(largest)) / 47)
    reach = (table["conf_high"] - table["estimate"]) / table["std_error"]
    assert np.mean(largest > reach[0]) == pytest.approx(0.05, abs=1e-3)


def test_proportional_means_average_the_predictions_of_the_rows():
    model = lm("y ~ a * z + b * c", DATA, subset='c != "w"')
    rows = {name: np.array(values)[np.array(DATA["c"]) != "w"] for name, values in DATA.items()}
    expected = [np.mean(model.predict(rows | {"a": np.full(len(rows["a"]), a)})) for a in "ABCDE"]
    np.testing.assert_allclose(model.emmeans("a", weights="proportional")["estimate"], expected)


def test_a_nested_factor_weighs_by_its_share_of_its_parent_and_a_crossed_one_by_all_rows():
    model, a, plot = lm("y ~ b + a/plot", DATA), np.array(DATA["a"]), np.array(DATA["plot"])
    expected = [
        np.mean(
            [
                model.predict({"b": DATA["b"], "a": [each[0]] * len(a), "plot": [each] * len(a)})
                for each in plot[a == level]
            ]
        )
        for level in "AB"
    ]
    np.testing.assert_allclose(model.emmeans("a", weights="proportional")["estimate"][:2], expected)


def test_absorbed_effects_give_the_dummies_comparisons_but_no_means():
    absorbed, dummies = lm("y ~ a * x + b | firm", DATA), lm("y ~ a * x + b + factor(firm)", DATA)
    for ask in (
        lambda m: m.pairs("a", control="B"),
        lambda m: m.pairs("a", slope="x"),
        lambda m: m.contrast("a", "eff"),
    ):
        np.testing.assert_allclose(np.asarray(ask(absorbed)), np.asarray(ask(dummies)), 1e-5)
    for ask in (lambda m: m.emmeans("a"), lambda m: m.contrast("a", {"total": [1] * 5})):
        with pytest.raises(LinmodError, match="absorb"):
            ask(absorbed)


def test_small_batches_and_frequencies_give_the_same_proportions(monkeypatch):
    counts = np.arange(len(DATA["y"])) % 3 + 1
    repeated = {name: np.repeat(values, counts) for name, values in DATA.items()}
    expected = lm("y ~ a + b * z + x", repeated).emmeans("a", weights="proportional")
    monkeypatch.setattr("linmod.data.memory.BATCH_ROWS", 7)
    model = lm("y ~ a + b * z + x", DATA | {"n": counts}, frequency="n")
    np.testing.assert_allclose(np.asarray(model.emmeans("a", weights="proportional")), np.asarray(expected), 1e-10)


@pytest.mark.parametrize("count", [2, 3, 7, 9, 40])
def test_polynomials_are_orthogonal_whole_numbers_of_rising_degree(count):
    weights = contrasts_of("poly", ["level"] * count, " - ").weights
    products = np.vstack([np.ones(count), weights]) @ np.vstack([np.ones(count), weights]).T
    assert len(weights) == min(count - 1, 6)
    assert not (products - np.diag(products.diagonal())).any()
    for degree, row in enumerate(weights, 1):
        assert np.gcd.reduce(row.astype(int)) == 1
        assert len({*np.diff(row, degree)}) == 1
        assert row[-1] > 0


def test_contrasts_survive_a_response_far_from_zero():
    y = np.round(np.array(DATA["y"]) * 64) / 64
    near, far = (lm("y ~ a * b + x", DATA | {"y": y + origin}).contrast("a", "eff") for origin in (0, 1.7e9))
    np.testing.assert_allclose(np.asarray(far), np.asarray(near), 1e-9)


def test_a_control_may_be_a_number_a_logical_or_a_combination():
    data = DATA | {"l": [each == "u" for each in DATA["b"]]}
    model = lm("y ~ factor(z) * l", data)
    assert model.pairs("z", control=1)["contrast"].tolist() == ["z0 - z1"]
    assert model.pairs("l", control=False)["contrast"].tolist() == ["TRUE - FALSE"]
    np.testing.assert_allclose(
        model.pairs(["z", "l"], control=[0, False])["estimate"][:2], model.tidy()["estimate"][1:3]
    )


def test_slopes_that_the_formula_makes_equal_have_no_test():
    model = lm("y ~ a + x", DATA)
    for table in (
        model.pairs("a", slope="x"),
        model.pairs("a", slope="x", control="A"),
        model.contrast("a", "eff", slope="x"),
    ):
        assert not table["estimate"].any()
        assert np.isnan(table["p_value"]).all()


def test_millions_of_pairs_are_refused_before_any_is_made(monkeypatch):
    monkeypatch.setattr("linmod.inference.emmeans.comparisons._MOST_PAIRS", 9)
    monkeypatch.delattr("linmod.inference.emmeans.margins.Margins.functions")
    for ask in (lambda m: m.pairs("a"), lambda m: m.emmeans("a", letters=True)):
        with pytest.raises(LinmodError, match=r"10 pairs.*control="):
            ask(lm("y ~ a", DATA))


def test_a_table_pickles_with_its_plot():
    table = lm("y ~ a", DATA).pairs("a")
    copy = pickle.loads(pickle.dumps(table))
    assert (copy, copy._display) == (table, table._display)


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda m: m.pairs("a", adjust="lsd"), "adjust must be one of"),
        (lambda m: m.pairs("a", adjust="dunnett"), "control="),
        (lambda m: m.pairs("a", control="A", adjust="tukey"), "all pairs"),
        (lambda m: m.pairs("a", control="Z"), "'Z' is not a level of a"),
        (lambda m: m.pairs("a", control="A", at={"a": ["B", "C"]}), "not among the levels"),
        (lambda m: m.pairs(["a", "b"], control="A"), "one level for each factor"),
        (lambda m: m.pairs("a", control=["A", "B"]), "one level for each factor"),
        (lambda m: m.pairs("a", slope="x", scale="response"), "Slopes stay"),
        (lambda m: m.pairs("a", scale="log"), "scale must be"),
        (lambda m: m.pairs("a", weights="w"), "weights must be"),
        (lambda m: m.emmeans("a", adjust="holm"), "letters=True"),
        (lambda m: m.contrast("a", "helmert"), "contrasts must be"),
        (lambda m: m.contrast("a", [1, -1, 0, 0, 0]), "contrasts must be"),
        (lambda m: m.contrast("a", {"x": [1, -1]}), "5 numbers.*A, B, C, D and E"),
        (lambda m: m.contrast("a", {"x": [0] * 5}), "not all zero"),
        (lambda m: m.contrast("a", {"x": [1] * 5}, scale="response"), "sum to zero"),
    ],
)
def test_a_bad_request_is_refused_with_the_reason(ask, message):
    with pytest.raises(LinmodError, match=message):
        ask(lm("log(y) ~ a + b + x", DATA))
