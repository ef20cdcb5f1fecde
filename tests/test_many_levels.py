"""What would take gigabytes when a factor with thousands of levels is written out as columns."""

import numpy as np
import pytest

from linmod import LinmodError, LinmodWarning, lm, load

RANDOM = np.random.default_rng(0)
DATA = {"y": RANDOM.normal(size=400), "x": RANDOM.normal(size=400), "g": [f"g{row % 80}" for row in range(400)]}


def test_dfbetas_of_some_terms_are_those_columns_of_all():
    model = lm("y ~ x + g", DATA)
    some, every = model.dfbetas(["x", "gg7"]), model.dfbetas()
    assert list(some.columns) == ["x", "gg7"]
    for name in some.columns:
        np.testing.assert_allclose(some[name], every[name], atol=1e-13)
    assert len(model.dfbetas("g").columns) == 79
    with pytest.raises(LinmodError, match="no term or coefficient 'z'"):
        model.dfbetas("z")


def test_too_many_dfbetas_are_refused_unless_named(monkeypatch):
    monkeypatch.setattr("linmod.inference.influence._MOST_DFBETAS", 100)
    model = lm("y ~ x + g", DATA)
    with pytest.raises(LinmodError, match="Name the terms"):
        model.dfbetas()
    assert len(model.dfbetas("x")["x"]) == len(lm("y ~ x", DATA).dfbetas()["x"]) == 400


def test_saving_many_levels_points_to_absorbing_them(monkeypatch, tmp_path):
    monkeypatch.setattr("linmod.saving.file._MOST_LEVELS_UNREMARKED", 50)
    with pytest.warns(LinmodWarning, match=r"y ~ \.\.\. \| g"):
        lm("y ~ x + g", DATA).save(tmp_path / "model.json")


def test_saving_too_many_levels_is_refused_and_leaves_the_old_file(monkeypatch, tmp_path):
    monkeypatch.setattr("linmod.saving.file._MOST_LEVELS_UNREMARKED", 50)
    monkeypatch.setattr("linmod.saving.file._MOST_LEVELS", 79)
    (path := tmp_path / "model.json").write_text("old")
    with pytest.raises(LinmodError, match=r"too large to save.*y ~ \.\.\. \| g"):
        lm("y ~ x + g", DATA).save(path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]
    lm("y ~ x | g", DATA).save(path, fixed_effects=True)
    np.testing.assert_allclose(load(path).predict(DATA), lm("y ~ x + g", DATA).fitted())


def test_the_errors_of_many_means_come_from_a_sparse_product(monkeypatch):
    monkeypatch.setattr("linmod.fitting.linear_functions._SPARSE_SIDE", 50)
    monkeypatch.setattr("linmod.fitting.linear_functions._SPARSE_SHARE", 0.1)
    model = lm("y ~ g", DATA)
    np.testing.assert_allclose(model.emmeans("g")["std_error"], model.summary().sigma / np.sqrt(5), rtol=1e-12)
