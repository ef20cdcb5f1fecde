"""The stacked estimates must be the engine's, and must leave to it every group that needs care."""

import numpy as np
import polars as pl
import pytest
from support.scale_cases import assert_same_table, sample_data

from linmod import LinmodWarning, Table, lm, lm_by
from linmod.groups import division, small_groups

DATA = sample_data(rows=6000, groups=20)


@pytest.fixture
def stacked(monkeypatch):
    """The numbers of the groups whose estimates came from the stack."""
    found = set()

    def spy(*arguments):
        stacks = small_groups.group_estimates(*arguments)
        found.update(number for stack in stacks for number in stack.numbers.tolist())
        return stacks

    monkeypatch.setattr(division, "group_estimates", spy)
    monkeypatch.setattr(small_groups, "_ROWS_AT_ONCE", 1500)
    return found


def assert_separate_fits(models, formula, data, **options):
    tidy = models.tidy().to_polars()
    for group in models:
        got, expected = tidy.filter(g=group), lm(formula, data.filter(g=group), **options).tidy()
        assert got["term"].to_list() == list(expected["term"])
        reference_norm = np.fmax(np.abs(expected["estimate"]), expected["std_error"])
        np.testing.assert_allclose(
            got["estimate"] / reference_norm, expected["estimate"] / reference_norm, rtol=0, atol=1e-12
        )
        np.testing.assert_allclose(got["std_error"], expected["std_error"], rtol=2e-12)
        np.testing.assert_allclose(got["p_value"], expected["p_value"], rtol=1e-8)
    alone = Table.stack(lm(formula, data.filter(g=group), **options).glance() for group in models)
    assert_same_table(models.glance(), alone)
    assert models.glance().notes[: len(alone.notes)] == alone.notes


@pytest.mark.parametrize(
    ("formula", "options"),
    [
        ("y ~ x + z", {}),
        ("y ~ 1", {}),
        ("y ~ 0 + z", {"weights": "w"}),
        ("y ~ t * z + I(t^2) + offset(w)", {"subset": "z > -1"}),
        ("y ~ x + I(z^2) + offset(w)", {"subset": "z > -1"}),
        ("y ~ z * h + flag", {"weights": "w", "contrasts": {"h": "sum"}}),
        ("y ~ h:z + flag:h", {}),
        ("y ~ 0 + h + log(w + 1)", {}),
        ("y ~ t + z", {}),
        ("y ~ 1", {"se": "HC0"}),
        ("I(y - g * x) ~ x + h", {"se": "HC1"}),
        ("I(y - g * x) ~ 0 + x + z", {"se": "HC2", "weights": "w"}),
        ("I(y - g * x) ~ x * flag", {"se": "HC3", "weights": "w", "subset": "z > -1"}),
        ("I(y - g * x) ~ poly(z, 2) + scale(x) * flag", {"subset": "w > 0"}),
    ],
)
def test_stacked_estimates_are_those_of_separate_fits(stacked, formula, options):
    assert_separate_fits(lm_by(formula, DATA, by="g", **options), formula, DATA, **options)
    if "I(t^2)" in formula:  # only the engine gathers the evidence that keeps a timestamp
        assert not stacked
        return
    assert len(stacked) >= 19 or ":" in formula
    assert (0 in stacked) == ("h" not in formula)


@pytest.mark.parametrize(
    ("column", "values"),
    [
        ("x", pl.lit(3.0)),
        ("x", pl.col("z") * 3),
        ("x", pl.col("z") + pl.col("x") * 1e-5),
        ("x", pl.col("x") * 1e-170),
        ("x", pl.col("x") * 1e170),
        ("x", 1e16 + 2 * (pl.col("x") > 5)),
        ("y", pl.col("z") + pl.col("y") * 1e-7),
        ("y", pl.when(pl.col("y").cum_count().over("g") <= 3).then("z")),
    ],
)
def test_a_group_that_needs_care_is_left_to_the_engine(stacked, column, values):
    data = DATA.with_columns(pl.when(g=5).then(values).otherwise(column).alias(column))
    assert_separate_fits(lm_by("y ~ z + x", data, by="g"), "y ~ z + x", data)
    assert set(stacked) == set(range(20)) - {5}


def short_groups(noise, **changes):
    rng = np.random.default_rng(5)
    x, z, w, e = rng.normal(size=(4, 1000))
    columns = {"g": np.arange(1000) % 20, "x": x + 2000, "z": z + 0.8 * x, "w": np.exp(w), "e": e * noise}
    data = pl.DataFrame(columns | {"h": rng.choice(["p", "q"], 1000), "unrelated": rng.uniform(size=1000)})
    return data.with_columns(y=3 * pl.col("x") - 2 * pl.col("z") + pl.col("e")).with_columns(**changes)


@pytest.mark.parametrize("noise", [1e-1, 1e-4])
@pytest.mark.parametrize(
    ("formula", "options"),
    [
        ("y ~ x + z + unrelated", {}),
        ("y ~ x + z * h", {"weights": "w", "contrasts": {"h": "sum"}, "subset": "unrelated > 0.1"}),
        ("y ~ 0 + h + x + z + offset(unrelated * 1e-5)", {}),
        ("y ~ x + z * unrelated + I(z^2)", {}),
        ("y ~ x + poly(z, 2)", {}),
        ("y ~ x + z + unrelated", {"se": "HC1"}),
        ("y ~ x + z + unrelated", {"se": "HC3", "weights": "w"}),
    ],
)
def test_close_fits_are_refined_in_a_stack(stacked, noise, formula, options):
    data = short_groups(noise)
    assert_separate_fits(lm_by(formula, data, by="g", **options), formula, data, **options)
    assert len(stacked) >= 18


def test_a_perfect_fit_is_left_to_the_engine(stacked):
    lm_by("y ~ x + z", short_groups(0), by="g")
    assert not stacked


@pytest.mark.parametrize("options", [{}, {"se": "HC2", "weights": "w"}])
@pytest.mark.parametrize(
    ("formula", "values", "is_stacked"),
    [
        ("y ~ x + a + z", pl.col("g") / 10, True),
        ("y ~ a", pl.col("g") / 10, True),
        ("y ~ x + a + z", pl.when(pl.col("g") < 9).then(0.1).otherwise("unrelated"), True),
        ("y ~ z + unrelated + a + x", pl.col("z") - 3 * pl.col("unrelated"), True),
        ("y ~ a + h + z", (pl.col("h") == "p") * 2.0, True),
        ("y ~ z + unrelated + a", pl.col("z") + pl.col("w") * 3e-7, False),
        ("y ~ z + a", pl.col("w") * 1e-170, False),
        ("y ~ a * z", pl.col("g") / 10 + 1, False),
    ],
)
def test_groups_with_the_same_aliased_columns_are_a_stack(stacked, formula, values, is_stacked, options):
    data = short_groups(1, a=values)
    assert_separate_fits(lm_by(formula, data, by="g", **options), formula, data, **options)
    assert len(stacked) == (20 if is_stacked else 0)


def test_groups_that_lack_the_same_levels_are_a_stack_of_their_own(stacked):
    data = DATA.filter((pl.col("g") % 3 != 1) | (pl.col("h") != "q"), (pl.col("g") % 3 != 0) | (pl.col("h") != "p"))
    assert_separate_fits(lm_by("y ~ z + h", data, by="g"), "y ~ z + h", data)
    assert stacked == set(range(20))


def test_a_robust_variance_of_zero_is_left_to_the_engine(stacked):
    is_first = pl.int_range(pl.len()).over("g") == 0
    data = DATA.drop_nans().with_columns(flag=pl.when(g=5).then(is_first).otherwise("flag"))
    assert_separate_fits(lm_by("y ~ 0 + flag", data, by="g", se="HC1"), "y ~ 0 + flag", data, se="HC1")
    assert stacked == set(range(20)) - {5}
    with pytest.warns(LinmodWarning, match="leverage is 1"):
        assert list(lm_by("y ~ flag", data, by="g", se="HC3").failures) == [5]


def test_the_tolerance_for_aliasing_is_the_users():
    data = DATA.with_columns(x=pl.col("z") + pl.col("w") / 3)
    models = lm_by("y ~ z + x", data, by="g", tol=0.5)
    assert np.isnan(models.tidy()["estimate"][2::3]).all()


def test_a_bad_value_fails_its_own_group_alone(stacked):
    data = DATA.with_columns(w=pl.when(g=9).then(-1).otherwise("w"))
    with pytest.warns(LinmodWarning, match="weight is negative"):
        models = lm_by("y ~ z", data, by="g", weights="w")
    assert list(models.failures) == [9]
    assert stacked
    assert_separate_fits(models, "y ~ z", data, weights="w")


def test_large_groups_are_in_no_run():
    bounds = np.cumsum([0, 20_000, 5, 5, 20_000, 20_000, 5])
    assert list(small_groups._runs(bounds)) == [range(1, 3), range(5, 6)]
