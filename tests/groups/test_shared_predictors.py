"""The estimates of responses that share a pass must be the engine's, and must leave to it those that need care."""

import numpy as np
import polars as pl
import pytest
from support.scale_cases import Counted, assert_same_model, assert_same_table, sample_data

from linmod import LinmodError, LinmodWarning, Table, lm, lm_many

NAMES = [f"y{j}" for j in range(10)]


def wide_data(rows=5000, groups=3):
    """The last three responses have gaps of their own, and y7's are all in the last rows."""
    data, rng = sample_data(rows, groups), np.random.default_rng(1)
    levels = 10 + 10.0 ** np.arange(-5, 5)[:, None]
    y = levels + rng.normal(size=(10, 1)) * data["z"].to_numpy() + rng.normal(size=(10, rows))
    y[7, -9:] = np.nan
    y[8:][rng.random((2, rows)) < 0.1] = np.nan
    return data.drop("y").with_columns(
        **dict(zip(NAMES, y, strict=True)), many=np.array([f"m{each}" for each in rng.integers(60, size=rows)])
    )


DATA = wide_data()


def stacked(models):
    return {number for stack in models._stacks for number in stack.numbers.tolist()}


def assert_separate_fits(models, formula, data, **options):
    alone = [lm(formula.replace("Y", name), data, **options) for name in models]
    assert_same_table(models.tidy(), Table.stack(model.tidy() for model in alone))
    assert_same_table(models.glance(), Table.stack(model.glance() for model in alone))
    assert models.tidy().notes == alone[0].tidy().notes


@pytest.mark.parametrize(
    ("formula", "options", "shared"),
    [
        ("Y ~ x + z", {}, 10),
        ("Y ~ 1", {}, 10),
        ("Y ~ 0 + z", {"weights": "w", "se": "HC0"}, 10),
        ("log(Y) ~ poly(z, 2) + h", {"weights": "w", "subset": "z > -1.5"}, 10),
        ("Y ~ t + z * h + offset(x)", {"se": "HC1", "contrasts": {"h": "sum"}}, 10),
        ("Y ~ x + flag", {"se": "HC2"}, 10),
        ("Y ~ x + h", {"se": "HC3", "weights": DATA["w"].to_numpy()}, 10),
        ("Y ~ 0 + h + x", {}, 10),
        ("Y ~ x + many", {"weights": "w"}, 7),
        ("Y ~ z + I(2 * z)", {}, 0),
        ("scale(Y) ~ x", {}, 0),
        ("Y ~ x + z | site", {"cluster": ["site", "many"]}, 0),
        ("Y ~ x", {"frequency": "g"}, 0),
        ("Y ~ x", {"se": "HAC"}, 0),
    ],
)
def test_shared_estimates_are_those_of_separate_fits(hold, formula, options, shared):
    models = lm_many(formula.replace("Y", "."), hold(DATA), NAMES, **options)
    assert_separate_fits(models, formula, DATA, **options)
    assert len(stacked(models)) == shared
    assert_same_model(models["y8"], lm(formula.replace("Y", "y8"), DATA, **options))


@pytest.mark.parametrize(
    "values",
    [
        pl.lit(3.0),
        pl.col("z") + pl.col("y0") * 1e-7,
        pl.col("y0") * 1e-120,
        pl.when(pl.col("h") != "p").then("y0"),
        pl.col("y0") > 10,
    ],
)
def test_a_response_that_needs_care_is_left_to_the_engine(values):
    data = DATA.with_columns(y0=values)
    models = lm_many("~ z + h", data, NAMES)
    assert_separate_fits(models, "Y ~ z + h", data)
    assert stacked(models) == set(range(1, 10))


@pytest.mark.parametrize(
    ("formula", "options"),
    [
        ("Y ~ x + z", {}),
        ("Y ~ t + z * h + offset(1e-5 * x)", {"weights": "w", "subset": "z > -1.5", "contrasts": {"h": "sum"}}),
        ("I(Y / 3) ~ 0 + h + z + x", {"se": "HC3"}),
    ],
)
def test_close_fits_are_refined_together(hold, formula, options):
    close = {name: pl.col("z") * (j + 1) + pl.col(name) * 1e-5 for j, name in enumerate(NAMES) if j != 4}
    data = DATA.tail(400).with_columns(**close)
    models = lm_many(formula.replace("Y", "."), hold(data), NAMES, **options)
    assert_separate_fits(models, formula, data, **options)
    assert len(stacked(models)) == 10


@pytest.mark.parametrize(("bad", "reason"), [(-1.0, "negative"), (np.inf, "infinite")])
@pytest.mark.parametrize("weights", [None, "w"])
def test_an_undefined_value_is_no_gap(bad, reason, weights):
    is_bad = pl.int_range(pl.len()) == int(DATA["w"].arg_min())
    data = DATA.with_columns(y2=pl.when(is_bad).then(bad).otherwise("y2"))
    with pytest.warns(LinmodWarning, match=reason):
        assert list(lm_many("log(.) ~ z + offset(g)", data, NAMES, weights=weights).failures) == ["y2"]


def test_a_matrix_column_holds_responses():
    data = {"Y": DATA[NAMES].to_numpy(), "z": DATA["z"]}
    models = lm_many("Y ~ .", data)
    assert list(models)[:2] == ["Y[,1]", "Y[,2]"]
    np.testing.assert_allclose(models.tidy()["estimate"], lm_many("~ z", DATA, NAMES).tidy()["estimate"], rtol=1e-12)
    assert_same_table(models["Y[,9]"].tidy(), lm("y8 ~ z", DATA).tidy())


def test_the_left_side_may_use_env():
    env = {"k": 3, "cube": lambda values: values**3}
    models = lm_many("I(. / k) ~ cube(z)", DATA, NAMES, env=env)
    assert_separate_fits(models, "I(Y / k) ~ cube(z)", DATA, env=env)
    assert stacked(models)


def test_a_response_that_is_also_a_predictor_has_its_own_model():
    with pytest.warns(LinmodWarning, match="also a predictor"):
        models = lm_many("~ z + y0", DATA, NAMES)
    assert list(models.tidy()["term"][:5]) == ["(Intercept)", "z", "(Intercept)", "z", "y0"]


@pytest.mark.usefixtures("streaming")
def test_a_stream_is_scanned_once_for_the_tables_and_once_for_all_the_models():
    data = Counted(DATA)
    models = lm_many("~ x + z", data, NAMES)
    models.tidy(), models.glance()
    assert data.scans == 1
    list(models.values())
    assert data.scans == 2


def test_a_model_is_not_made_from_rows_that_have_changed():
    rng = np.random.default_rng(0)
    data = {name: rng.normal(size=140_000) for name in ("x", *NAMES)}
    models = lm_many("~ x", data, NAMES)
    data["y3"][5] += 1
    with pytest.raises(LinmodError, match="changed"):
        models["y3"]


@pytest.mark.parametrize("groups", [3, 20])
def test_each_response_in_each_group(hold, groups):
    data, names = wide_data(1200, groups), NAMES[5:]
    models = lm_many(f"cbind({', '.join(names)}) ~ x + h", hold(data), by="g", weights=data["w"].to_numpy())
    assert list(models) == [(group, name) for group in range(groups) for name in names]
    alone = [lm(f"{name} ~ x + h", data.filter(g=group), weights="w") for group, name in models]
    assert_same_table(models.tidy(), Table.stack(model.tidy() for model in alone))
    assert_same_table(models.glance(), Table.stack(model.glance() for model in alone))
    assert models.glance().columns[:2] == ["g", "response"]
    np.testing.assert_allclose(models[0, "y6"].residuals(), alone[1].residuals(), atol=1e-11)
