"""The model as a whole: its printout, its updates, and that it never changes."""

import contextlib
import copy
import multiprocessing
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import polars as pl
import pytest
from support.field_trial import assert_close, estimates, textbook, trial, with_cells

from linmod import DataError, LinmodError, datasets, lm
from linmod.data import memory
from linmod.data.adapters.memory_datasets import COPIED_CELLS

pytestmark = pytest.mark.filterwarnings("error")
DATA = trial()


def results(model):
    """Everything that a model gives, in a form that compares exactly."""
    arrays = (model.residuals(), model.fitted(), model.model_matrix(), model.predict(interval="prediction"))
    return str(model.summary()), model.tidy(), model.update().tidy(), [np.asarray(each).tobytes() for each in arrays]


def test_the_mite_model_has_the_summary_of_r():
    text = str(lm("abundance ~ Topo + Shrub", datasets.mites(), ordered={"Shrub": ["None", "Few", "Many"]}).summary())
    assert "\nShrub.L       -4.832 " in text
    assert "F-statistic: 10.52 on 3 and 66 DF" in text


def test_coef_is_a_mapping_that_prints_as_in_r():
    coefficients = lm("y ~ x", {"y": [1, 3, 2, 6], "x": [0, 1, 2, 3]}).coef()
    assert dict(coefficients) == pytest.approx({"(Intercept)": 0.9, "x": 1.4})
    assert str(coefficients) == "(Intercept)           x \n        0.9         1.4 "
    assert_close(np.asarray(coefficients), [0.9, 1.4])


def test_rows_that_are_not_used_keep_their_places():
    model = lm("y ~ x", trial(x=with_cells(DATA["x"], None, 2)), subset="!l", offset="z")
    used = ~DATA["l"] & (np.arange(24) != 2)
    expected = np.full(24, np.nan)
    expected[used] = textbook((DATA["y"] - DATA["z"])[used], 1, DATA["x"][used]).residuals
    assert_close(model.residuals(), expected)
    assert_close(model.fitted(), DATA["y"] - expected)


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        (". ~ . + z", "y ~ x + g + z"),
        ("~ . - g", "y ~ x"),
        ("abs(.) ~ .", "abs(y) ~ x + g"),
        (". ~ .^2", "y ~ x + g + x:g"),
        (None, "y ~ x + g"),
    ],
)
def test_an_update_keeps_the_options(change, expected):
    options = {"weights": DATA["w"], "subset": "z > 1.2", "baseline": {"g": "b"}, "se": "HC1"}
    updated = lm("y ~ x + g", DATA, **options).update(change)
    assert updated.formula == expected
    assert updated.tidy() == lm(expected, DATA, **options).tidy()


def test_an_update_changes_options_or_data_and_leaves_the_old_model():
    model = lm("y ~ x + g", DATA, weights=DATA["w"], ordered={"g": list("cba")})
    before, other = results(model), trial(seed=1)
    assert model.update(weights=None, ordered=None).tidy() == lm("y ~ x + g", DATA).tidy()
    assert list(model.update(levels={"g": list("cba")}).coef())[2:] == ["gb", "ga"]
    assert model.update(data=other, weights="w", ordered={}).tidy() == lm("y ~ x + g", other, weights="w").tidy()
    assert results(model) == before


def test_an_update_can_drop_a_factor_that_an_option_names():
    model = lm("y ~ x + factor(k)", DATA, contrasts={"factor(k)": "sum"})
    assert model.update("~ x").tidy() == lm("y ~ x", DATA).tidy()


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [("+ z", {}, r"write \. ~ \. \+"), (DATA, {}, "is text"), (None, {"weight": "w"}, "no option 'weight'")],
)
def test_a_slip_in_an_update_is_named(formula, options, message):
    with pytest.raises(LinmodError, match=message):
        lm("y ~ x", DATA).update(formula, **options)


def test_the_data_is_never_modified():
    data = trial(x=np.array(with_cells(DATA["x"], np.nan, 1)))
    before = copy.deepcopy(data)
    results(lm("y ~ x * g + scale(z)", data, weights=data["w"], offset="z"))
    np.testing.assert_equal(data, before)


@pytest.mark.parametrize("library", ["dict", "polars", "pandas"])
def test_small_data_can_be_changed_afterwards(library):
    columns, weights, levels = trial(), DATA["w"].copy(), list("cba")
    if library == "pandas":
        data = pytest.importorskip("pandas").DataFrame(columns, copy=False)
    else:
        data = columns if library == "dict" else pl.DataFrame(columns)
    model, twin = (lm("y ~ x + g", data, weights=weights, levels={"g": levels}) for _ in range(2))
    before, wider = results(twin), twin.update("~ . + z").tidy()
    for array in (columns["y"], columns["x"], columns["z"], weights):
        array[3] = 99
    columns["g"][0] = "c"
    levels.reverse()
    assert results(model) == before
    assert model.update("~ . + z").tidy() == wider


@pytest.mark.parametrize("changed", [slice(None), 12_345], ids=["column", "cell"])
@pytest.mark.parametrize("name", ["y", "x", "w"])
def test_large_data_that_was_changed_gives_the_same_rows_or_raises(name, changed):
    rng = np.random.default_rng(0)
    data = {name: rng.uniform(1, 2, COPIED_CELLS + 1) for name in "yxw"}
    model = lm("y ~ x", data, weights="w")
    tidy, residuals, prediction = model.tidy(), model.residuals(), model.predict({"x": 1}, "confidence")
    data[name][changed] += 1
    assert (model.tidy(), model.predict({"x": 1}, "confidence")) == (tidy, prediction)
    with contextlib.suppress(DataError):
        np.testing.assert_array_equal(model.residuals(), residuals)
    with contextlib.suppress(DataError):
        assert model.update().tidy() == tidy


def test_a_file_that_was_changed_gives_the_same_rows_or_raises(tmp_path):
    path = tmp_path / "trial.parquet"
    pl.DataFrame(DATA).write_parquet(path)
    model = lm("y ~ x", path)
    residuals = model.residuals()
    pl.DataFrame(trial(seed=1)).write_parquet(tmp_path / "other.parquet")
    (tmp_path / "other.parquet").replace(path)
    with contextlib.suppress(DataError):
        np.testing.assert_array_equal(model.residuals(), residuals)


def test_writing_to_a_result_does_not_reach_the_model():
    model = lm("y ~ x + g", DATA, contrasts={"g": "sum"})
    before = results(model)
    tables = (model.tidy(), model.vcov(), model.model_matrix(), model.contrasts("g"))
    arrays = [model.residuals(), model.fitted(), model.predict(), estimates(model), model.summary().residuals]
    for array in (*arrays, *(table[table.columns[1]] for table in tables)):
        if array.flags.writeable:
            array[:] = 0
    assert results(model) == before
    with pytest.raises(AttributeError):
        model.formula = "y ~ 1"


def test_a_model_survives_pickling():
    model = lm("y ~ poly(x, 2) * h", DATA, weights=DATA["w"])
    assert results(pickle.loads(pickle.dumps(model))) == results(model)


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_process_can_use_a_model_and_fit_its_own(monkeypatch):
    monkeypatch.setattr(memory, "BATCH_ROWS", 10)  # Several batches, so that the parent has run threads.
    model = lm("y ~ x * g + log(z)", pl.DataFrame(DATA), weights="w")
    expected = results(model)

    def child():
        assert results(model) == results(model.update()) == expected

    process = multiprocessing.get_context("fork").Process(target=child)
    process.start()
    process.join(20)
    process.kill()
    assert process.exitcode == 0


@pytest.mark.parametrize("batch_rows", [10, 1000])
def test_threads_can_share_a_model_and_fit_their_own(batch_rows, monkeypatch):
    monkeypatch.setattr(memory, "BATCH_ROWS", batch_rows)

    def fit(seed):
        return lm("y ~ x * g + log(z)", trial(seed=seed), weights="w")

    shared, expected = fit(0), [results(fit(seed)) for seed in range(8)]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(results, [shared] * 8)) == expected[:1] * 8
        assert list(pool.map(lambda seed: results(fit(seed)), range(8))) == expected
