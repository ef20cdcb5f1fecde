import numpy as np
import polars as pl
import pytest
from support.diagnostic_cases import DATA, any_batches, assert_close, each_case, model_of, peak_memory, remote  # noqa: F401

from linmod import DataError, LinmodError, LinmodWarning, lm
from linmod.data import memory, parallel
from linmod.inference.validation import folds as dealing

MEASURES = ("rmse", "mae", "r_squared", "nobs")


def assert_measures(table, expected):
    assert tuple(table.columns) == MEASURES
    assert_close([table[name][0] for name in MEASURES], [expected[name] for name in MEASURES])


def folds_of(model, count, seed=0):
    fit = model._fit
    deal = (dealing.ClusterFolds if fit.options.cluster else dealing.RowFolds)(fit, count, seed)
    return np.concatenate(list(fit.source.map(deal)))


def refitted(formula, data, folds, **options):
    """Cross-validation as a user would write it, with a whole new model for each fold."""
    predicted = np.full(len(data), np.nan)
    for fold in range(folds.max() + 1):
        model = lm(formula, data.filter(folds != fold), **options)
        predicted[folds == fold] = model.predict(data.filter(folds == fold))
    scored = ~np.isnan(predicted)
    y = data["y"].to_numpy()[scored]
    weights = data[options["weights"]].to_numpy()[scored] if "weights" in options else None
    mean_square = np.average((y - predicted[scored]) ** 2, weights=weights)
    variance = np.average((y - np.average(y, weights=weights)) ** 2, weights=weights)
    mae = np.average(np.abs(y - predicted[scored]), weights=weights)
    return {"rmse": mean_square**0.5, "mae": mae, "r_squared": 1 - mean_square / variance, "nobs": len(y)}


@each_case
@pytest.mark.usefixtures("any_batches")
@pytest.mark.filterwarnings("ignore:1 row cannot be predicted")
def test_leave_one_out_and_evaluate_agree_with_refits_in_r(case):
    assert_measures(model_of(case).cv("loo"), case["loo"])
    assert_measures(model_of(case, DATA[:32]).evaluate(DATA[32:]), case["evaluate"])


@pytest.mark.usefixtures("any_batches")
@pytest.mark.filterwarnings("ignore:.*cannot be predicted")
@pytest.mark.parametrize(
    ("formula", "options"),
    [
        ("y ~ x * g + z", {}),
        ("y ~ x + gappy", {"weights": "w0", "subset": "x > 0.5"}),
        ("y ~ x + I(2 * x) + g + offset(z)", {"weights": "w"}),
        ("y ~ 0 + x + z", {}),
        ("y ~ poly(x, 2) * g + scale(z)", {}),
        ("y ~ poly(x, 7, raw = TRUE)", {}),
        ("y ~ ns(x, 3) + gappy + g", {"weights": "w0"}),
        ("y ~ bs(x, 4)", {"cluster": "site"}),
        ("y ~ cut(x, 2) + z", {}),
        ("y ~ I(x > median(x)) + I(scale(z)^2)", {}),
        ("y ~ 0 + poly(x, 2)", {}),
        ("y ~ scale(x):z", {}),
        ("y ~ x + offset(z / sd(z))", {}),
        ("y ~ x + z", {"cluster": "site"}),
    ],
)
def test_k_fold_agrees_with_a_new_model_for_each_fold(formula, options):
    model = lm(formula, DATA, **options)
    assert_measures(model.cv(4, seed=3), refitted(formula, DATA, folds_of(model, 4, 3), **options))


def test_as_many_folds_as_rows_is_leave_one_out():
    model = lm("y ~ x + g", DATA, weights="w0")
    assert_measures(model.cv(model.nobs), model.cv("loo").rows()[0])


def test_a_wild_row_does_not_spoil_the_fits_that_leave_it_out():
    data = DATA.with_columns(DATA["x"].clone().scatter(0, 1e9))
    model = lm("y ~ x + z", data)
    assert_measures(model.cv(4), refitted("y ~ x + z", data, folds_of(model, 4)))


@pytest.mark.parametrize("count", [2, 7, 130])
def test_folds_are_balanced_among_the_rows_that_count(count, monkeypatch):
    monkeypatch.setattr(dealing, "_TILE", 200)
    y, weights = np.arange(1000.0), np.arange(1000) % 7
    y[::5] = np.nan
    folds = folds_of(lm("y ~ 1", {"y": y}, weights=weights), count)
    assert np.array_equal(folds < 0, np.isnan(y) | (weights == 0))
    assert np.ptp(np.bincount(folds[folds >= 0], minlength=count)) <= 1


@pytest.mark.parametrize("options", [{}, {"cluster": "site"}, {"cluster": "number"}], ids=str)
def test_folds_depend_on_the_seed_and_the_rows_alone(options, monkeypatch, tmp_path):
    monkeypatch.setattr(dealing, "_TILE", 10)
    data = DATA.with_columns(number=pl.col("site").rank("dense"))
    model = lm("y ~ x + gappy", data, **options)
    expected = folds_of(model, 5)
    assert not np.array_equal(folds_of(model, 5, seed=1), expected)
    data.write_csv(tmp_path / "data.csv")
    data.write_parquet(tmp_path / "data.parquet")
    monkeypatch.setattr(memory, "BATCH_ROWS", 7)
    recoded = data.cast({"site": pl.Categorical, "number": pl.Float32})
    for same in (data.to_dict(as_series=False), data.lazy(), recoded, *tmp_path.iterdir()):
        assert np.array_equal(folds_of(lm("y ~ x + gappy", same, **options), 5), expected)


def test_clusters_stay_together():
    model = lm("y ~ x", DATA, cluster="site")
    sites = DATA.with_columns(fold=folds_of(model, 5)).unique(["site", "fold"])
    assert len(sites) == 12
    assert sorted(np.bincount(sites["fold"])) == [2, 2, 2, 3, 3]
    assert_measures(model.cv("loo"), refitted("y ~ x", DATA, np.unique(DATA["site"], return_inverse=True)[1]))
    with pytest.raises(LinmodError, match="the 12 of site cannot make 13 folds"):
        model.cv(13)


@pytest.mark.usefixtures("any_batches")
@pytest.mark.parametrize("formula", ["y ~ x + gappy + g", "y ~ ns(x, 3)"])
def test_on_a_cluster_rows_keep_their_folds_in_any_order(formula):
    random = np.random.default_rng(0)
    model = remote(lm(formula, DATA))
    shuffled = remote(lm(formula, DATA), lambda batch: memory.take(batch, random.permutation(batch.rows)))
    assert_measures(shuffled.cv(4), refitted(formula, DATA, folds_of(model, 4)))


def test_on_a_cluster_equal_rows_are_spread_over_the_folds():
    folds = folds_of(remote(lm("y ~ 1", {"y": [0, 1] * 500})), 10)
    assert np.bincount(folds).tolist() == [100] * 10


@pytest.mark.usefixtures("any_batches")
@pytest.mark.parametrize("formula", ["y ~ x + lone", "y ~ ns(x, 2) + lone", "y ~ I(x > mean(x)) + lone"])
@pytest.mark.parametrize(("folds", "place"), [(4, "fold"), ("loo", "row")])
def test_a_level_in_one_fold_only_is_named_and_left_out(formula, folds, place):
    with pytest.warns(LinmodWarning, match=f"the level 'only' of lone occurs in one {place} only") as caught:
        table = lm(formula, DATA).cv(folds)
    assert table["nobs"][0] == len(DATA) - 1
    assert (table.notes, caught[0].filename) == ((str(caught[0].message),), __file__)


def test_nothing_to_predict_is_an_error():
    with pytest.raises(DataError, match=r"No row can be predicted.*of site each occur in one fold only"):
        lm("y ~ site", DATA, cluster="site").cv(3)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        *(({"folds": folds}, "folds must be a whole number") for folds in (1, 2.5, "ten", None, True)),
        ({"folds": 49}, "48 rows cannot make 49 folds"),
        *(({"seed": seed}, "seed must be") for seed in (-1, None, 0.5)),
    ],
)
def test_bad_arguments_are_refused(arguments, message):
    with pytest.raises(LinmodError, match=message):
        lm("y ~ x", DATA).cv(**arguments)


def test_evaluate_ignores_the_subset_and_the_clusters():
    model = lm("y ~ x", DATA, subset='g == "a"', cluster="site")
    other = DATA.filter(pl.col("g") != "a").select("x", "y")
    assert_close(model.evaluate(other)["mae"], np.abs(other["y"].to_numpy() - model.predict(other)).mean())


def test_evaluate_leaves_out_what_a_rank_deficient_model_cannot_predict():
    data = DATA.with_columns(twin="x")
    with pytest.warns(LinmodWarning, match="1 row cannot be predicted"):
        table = lm("y ~ x + twin", data).evaluate(data.with_columns(data["twin"].clone().scatter(0, 9)))
    assert table["nobs"][0] == len(DATA) - 1


@pytest.mark.parametrize(
    ("options", "other", "message"),
    [
        ({}, DATA.drop("y"), "The model needs 'y'"),
        ({"weights": "w"}, DATA.drop("w"), "The model needs 'w'"),
        ({"weights": DATA["w"]}, DATA, "weights came as an array"),
        ({}, DATA.with_columns(g=pl.lit("new")), "a level that the model was not fitted to"),
        ({}, DATA[:0], "No rows are left"),
    ],
)
def test_evaluate_says_what_is_wrong_with_the_data(options, other, message):
    with pytest.raises(LinmodError, match=message):
        lm("y ~ x + g", DATA, **options).evaluate(other)


def test_memory_does_not_grow_with_the_rows(monkeypatch):
    monkeypatch.setattr(memory, "BATCH_ROWS", 8192)
    monkeypatch.setattr(parallel, "thread_count", lambda: 2)
    x, y = np.random.default_rng(0).normal(size=(2, 600_000))
    x[::9] = np.nan
    assert peak_memory(lm("y ~ x", {"x": x, "y": y}).cv) < y.nbytes / 2
