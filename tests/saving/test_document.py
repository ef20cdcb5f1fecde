"""A model comes back from a file, or from a pickle, as it was."""

import copy
import json
import os
import pickle
import subprocess
import sys
from dataclasses import fields
from pathlib import Path

import numpy as np
import pytest
from support import saved_cases
from support.saved_cases import CASES, fitted, statements, table

from linmod import LinmodError, lm, lm_by, lm_many, load, saving
from linmod.options import Options
from linmod.saving.format import SavedOptions

IN_A_NEW_PROCESS = """
import json, pathlib, sys
from linmod import load
from support.saved_cases import statements
print(json.dumps({path.stem: statements(load(path)) for path in pathlib.Path(sys.argv[1]).iterdir()}))
"""


def reloaded(model, folder):
    model.save(folder / "model.json")
    return load(folder / "model.json")


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    """The folder of saved cases, and what a new process makes of each."""
    folder = tmp_path_factory.mktemp("models")
    for name in CASES:
        fitted(name).save(folder / f"{name}.json")
    folders = filter(None, [str(Path(saved_cases.__file__).parents[1]), os.environ.get("PYTHONPATH")])
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(folders)}
    command = [sys.executable, "-c", IN_A_NEW_PROCESS, folder]
    return folder, json.loads(subprocess.check_output(command, env=environment))


@pytest.mark.parametrize("name", CASES)
def test_a_new_process_gives_the_same_bits(name, saved):
    assert saved[1][name] == statements(fitted(name))


@pytest.mark.parametrize("name", CASES)
def test_saving_again_gives_the_same_file(name, saved, tmp_path):
    load(first := saved[0] / f"{name}.json").save(second := tmp_path / "again.json")
    assert second.read_bytes() == first.read_bytes()


def test_msgspec_is_imported_only_to_save_or_load():
    program = "import sys, linmod; linmod.lm('y ~ x', dict(y=[1, 3, 2], x=[1, 2, 3])).tidy(); print(*sys.modules)"
    assert "msgspec" not in subprocess.check_output([sys.executable, "-c", program], text=True).split()


def test_every_option_is_saved():
    assert set(SavedOptions.__struct_fields__) == {option.name for option in fields(Options)} - {"arrays", "env"}


def test_text_that_is_not_unicode_comes_back(tmp_path):
    """A file's name can hold a lone surrogate."""
    fit = fitted("plain")._fit
    fit.data_name = "caf\udce9.csv"
    saving.save(fit, tmp_path / "model.json")
    assert saving.load(tmp_path / "model.json").data_name == fit.data_name


def test_the_cases_reach_every_optional_part(saved):
    documents = [json.loads(path.read_bytes()) for path in saved[0].iterdir()]
    for part, entry in [
        ("cross_products", "low"),
        ("basis", "scales"),
        ("solution", "null_limits"),
        ("residuals", "rows"),
    ]:
        assert any(document[part][entry] for document in documents), entry


@pytest.mark.parametrize("name", CASES)
def test_a_model_pickles_with_its_rows(name):
    model = fitted(name)
    expected = statements(model)
    again = pickle.loads(pickle.dumps(model))
    assert statements(again) == expected
    np.testing.assert_array_equal(again.residuals(), model.residuals())


@pytest.mark.parametrize("kind", ["dict", "pandas", "arrow", "lazy", "csv", "parquet", "folder", "streamed", "loaded"])
def test_a_model_of_any_data_pickles(kind, tmp_path, monkeypatch):
    frame = table().select("y", "x", "g")
    (tmp_path / "folder").mkdir()
    for path in ("data.csv", "folder/1.csv", "folder/2.csv"):
        frame.write_csv(tmp_path / path)
    frame.write_parquet(tmp_path / "data.parquet")
    if kind == "streamed":
        monkeypatch.setattr("linmod.data.files.content.SMALL_BYTES", 0)
    if kind in ("pandas", "arrow"):
        library = pytest.importorskip("pandas" if kind == "pandas" else "pyarrow")
        data = (library.DataFrame if kind == "pandas" else library.table)(frame.to_dict(as_series=False))
    else:
        data = {
            "dict": frame.to_dict(as_series=False),
            "lazy": frame.lazy(),
            "parquet": tmp_path / "data.parquet",
            "folder": tmp_path / "folder",
        }.get(kind, tmp_path / "data.csv")
    model = reloaded(lm("y ~ x * g", data), tmp_path) if kind == "loaded" else lm("y ~ x * g", data)
    for again in (pickle.loads(pickle.dumps(model)), copy.deepcopy(model)):
        assert statements(again) == statements(model)
        if kind != "loaded":
            assert again.update(". ~ x").tidy() == model.update(". ~ x").tidy()


def test_the_models_of_groups_and_responses_can_be_saved(tmp_path):
    groups = lm_by("y ~ x * h", table(), "g", se="HC1")
    responses = lm_many("y ~ x * h", table(), ["y", "gappy"])
    for model in (*groups.values(), *responses.values()):
        assert statements(reloaded(model, tmp_path)) == statements(model)


def test_the_size_does_not_depend_on_the_rows(tmp_path):
    def numbers_saved(rows):
        data, numbers = table(rows), []
        arrays = {"weights": data["w"].to_numpy(), "offset": data["z"].to_numpy(), "subset": data["k"].to_numpy() > 0}
        lm("y ~ ns(x, 3) + g + gappy", data, cluster="many", **arrays).save(tmp_path / "model.json")
        document = json.loads((tmp_path / "model.json").read_bytes())
        del document["cross_products"]["low"], document["solution"]["residual_combination"]["low"]
        json.loads(json.dumps(document), parse_float=numbers.append, parse_int=numbers.append)
        assert "m17" not in str(document)
        return len(numbers)

    assert numbers_saved(200) == numbers_saved(20_000) < 500


def test_a_model_with_array_weights_asks_for_those_of_new_rows(tmp_path):
    data = table()
    model = lm("y ~ x", data, weights=data["w"].to_numpy())
    loaded = reloaded(model, tmp_path)
    assert str(loaded.summary()) == str(model.summary())
    assert loaded.predict(data, "prediction", weights="w") == model.predict(data, "prediction", weights="w")
    with pytest.raises(LinmodError, match="Pass weights="):
        loaded.predict(data, "prediction")
    with pytest.raises(LinmodError, match="weights"):
        loaded.update(data=data)


@pytest.mark.parametrize("method", ["residuals", "fitted", "predict", "hatvalues", "augment", "model_matrix", "update"])
def test_methods_that_need_rows_say_so(method, tmp_path):
    with pytest.raises(LinmodError, match="needs the rows, which a saved model does not hold"):
        getattr(reloaded(fitted("plain"), tmp_path), method)()


def test_a_saved_model_can_be_fitted_to_other_data(tmp_path):
    model, other = fitted("contrasts"), table(seed=3)
    assert reloaded(model, tmp_path).update(data=other).tidy() == model.update(data=other).tidy()


@pytest.mark.parametrize("option", ["weights", "offset", "subset"])
def test_a_new_fit_asks_for_the_arrays_that_were_not_saved(option, tmp_path):
    data = {"y": [1, 3, 2, 5, 9], "x": [1, 2, 3, 4, 5]}
    array = {option: [True, True, False, True, True] if option == "subset" else [1, 2, 1, 3, 1]}
    model = lm("y ~ x", data, **array)
    model.save(tmp_path / "model.json")
    loaded = load(tmp_path / "model.json")
    with pytest.raises(LinmodError, match=f"array for {option}.*{option}=None"):
        loaded.update(data=data)
    assert dict(loaded.update(data=data, **array).coef()) == dict(model.coef())
    assert dict(loaded.update(data=data, **{option: None}).coef()) == dict(lm("y ~ x", data).coef())
