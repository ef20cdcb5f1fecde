import json
from pathlib import Path

import numpy as np
import pytest
from support import contrast_cases, means_cases
from support.contrast_cases import DATA, answer

import linmod
from linmod import LinmodError, lm

CASES = [(DATA, case) for case in contrast_cases.CASES[::3] if "at" not in case["arguments"]] + [
    (means_cases.DATA, case) for case in means_cases.RECORDED["cases"] if case["method"] != "pairs"
]


@pytest.mark.parametrize(("data", "case"), CASES, ids=[means_cases.describe(case) for _, case in CASES])
def test_a_loaded_model_gives_the_same_table(data, case, tmp_path):
    model = lm(case["formula"], data, **case["options"])
    model.save(tmp_path / "first.json")
    linmod.load(tmp_path / "first.json").save(tmp_path / "second.json")
    table, expected = answer(linmod.load(tmp_path / "second.json"), case), answer(model, case)
    if case["method"] == "slopes":  # a derivative's steps differ, since the range is not saved
        np.testing.assert_allclose(np.asarray(table), np.asarray(expected), 1e-6)
    else:
        assert (table, table.notes) == (expected, expected.notes)


def test_no_extreme_value_or_unused_text_is_saved(tmp_path):
    data = DATA | {"x": [123456.789, *DATA["x"][1:]], "a": [DATA["a"][0], "secret", *DATA["a"][2:]]}
    lm("y ~ a + x", data, subset=np.array(data["a"]) != "secret").save(tmp_path / "model.json")
    saved = json.dumps(json.loads((tmp_path / "model.json").read_text())["predictors"])
    assert '"mean"' in saved
    assert "123456.789" not in saved
    assert "secret" not in saved


def test_text_that_is_not_a_factor_stays_out_of_the_file(tmp_path):
    lm('y ~ b + I(plot == "A1")', DATA).save(tmp_path / "model.json")
    assert '"E2"' not in (tmp_path / "model.json").read_text()
    with pytest.raises(LinmodError, match="text that is not a factor"):
        linmod.load(tmp_path / "model.json").emmeans("b")


def test_absorbed_levels_stay_out_of_the_file_but_comparisons_work(tmp_path):
    model = lm("y ~ b * x | plot", DATA)
    model.save(tmp_path / "model.json")
    assert '"E2"' not in (tmp_path / "model.json").read_text()
    assert linmod.load(tmp_path / "model.json").pairs("b") == model.pairs("b")


def test_proportions_among_some_levels_need_the_rows(tmp_path):
    lm("y ~ a + c", DATA).save(tmp_path / "model.json")
    with pytest.raises(LinmodError, match="needs the rows"):
        linmod.load(tmp_path / "model.json").emmeans("a", at={"c": ["u", "v"]}, weights="proportional")


def test_a_model_from_version_1_refuses_with_the_reason():
    paths = sorted((Path(__file__).parent / "version_1").glob("*.json"))
    path = next(path for path in paths if "linmod model" in path.read_text("utf-8")[:200])
    with pytest.raises(LinmodError, match="version 1"):
        linmod.load(path).emmeans("a")


@pytest.mark.parametrize(
    "change",
    [
        lambda saved: saved["numbers"].clear(),
        lambda saved: saved["factors"][0]["counts"].pop(),
        lambda saved: saved["cell_weights"].pop(),
        lambda saved: saved["cell_weights"][0]["weights"].pop(),
        lambda saved: saved["nested_cells"][0]["levels"][0].__setitem__(0, 99),
        lambda saved: saved["nested_in"].update(b=["a"]),
    ],
)
def test_damage_is_named(change, tmp_path):
    lm("y ~ a/plot + b + x", DATA).save(path := tmp_path / "model.json")
    document = json.loads(path.read_text())
    change(document["predictors"])
    path.write_text(json.dumps(document))
    with pytest.raises(LinmodError, match="damaged: predictors"):
        linmod.load(path)
