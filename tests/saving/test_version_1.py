"""Files in version 1 of the format, which every release must open. Never write them again: add others."""

import json
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

from linmod import LinmodError, datasets, load

FOLDER = Path(__file__).parent / "version_1"
FROM_R = json.loads((FOLDER.parents[1] / "references" / "saving.json").read_text())


@pytest.mark.parametrize("name", FROM_R)
def test_an_old_file_still_agrees_with_r(name):
    model, expected = load(FOLDER / f"{name}.json"), FROM_R[name]
    tidy = model.tidy()
    estimated = ~np.isnan(tidy["estimate"])
    assert tidy["term"].tolist() == expected["terms"]
    assert_allclose(tidy["estimate"][estimated], expected["estimates"], rtol=1e-9)
    assert_allclose(tidy["std_error"][estimated], expected["errors"], rtol=1e-9)
    assert_allclose(model.glance()["aic"], expected["aic"], rtol=1e-9)

    new = getattr(datasets, name.split("_")[0])()[expected["rows"]]
    predicted, from_r = np.asarray(model.predict(new, "confidence")), np.array(expected["predictions"])
    assert_allclose(predicted[:, 0], from_r[:, 0], rtol=1e-9)
    if "summary" in expected:  # R has these only for classical errors
        assert_allclose(predicted[:, :3], from_r, rtol=1e-9)
        assert_allclose(model.anova()["sumsq"], expected["sumsq"], rtol=1e-9)
        assert str(model.summary()).endswith("\n".join(expected["summary"]))


def leaves(value, trail=()):
    """Each number, text, flag and empty container of a document by its place, spelt to the bit."""
    if not value or not isinstance(value, dict | list):
        return {trail: repr(value)}
    members = value.items() if isinstance(value, dict) else enumerate(value)
    return {place: leaf for key, member in members for place, leaf in leaves(member, (*trail, key)).items()}


@pytest.mark.parametrize("path", sorted(FOLDER.iterdir()), ids=lambda path: path.stem)
def test_the_migration_keeps_every_entry_to_the_bit(path, tmp_path):
    load(path).save(again := tmp_path / "model.json")
    old, new = json.loads(path.read_bytes()), json.loads(again.read_bytes())
    assert (old.pop("version"), new["version"], new["basis"]["rank_rule"]) == (1, 2, "stored precision")
    del old["sha256"], old["written_by"]
    old["data"] = old["data"] and Path(old["data"]).name
    assert leaves(old).items() <= leaves(new).items()
    for question in (lambda model: model.tidy(), lambda model: model.anova(2), lambda model: model.drop1()):
        assert repr(question(load(again)).rows()) == repr(question(load(path)).rows())


@pytest.mark.parametrize(("change", "message"), [({"formula": "y ~ x"}, "checksum"), ({"basis": 3}, "basis must be")])
def test_an_edited_old_file_is_refused(change, message, tmp_path):
    document = json.loads((FOLDER / "fertilizer.json").read_bytes())
    (path := tmp_path / "model.json").write_text(json.dumps(document | change))
    with pytest.raises(LinmodError, match=message):
        load(path)


def test_the_documented_basis_gives_the_cross_products():
    """Follows docs/saved-models.md with no help from the package, as a reader in another language would."""
    saved, mites = json.loads((FOLDER / "mites_doubled.json").read_text()), datasets.mites()
    basis = saved["basis"]
    quantities = [mites["abundance"], *(mites[each["expression"]["name"]] for each in basis["quantities"])]
    working = np.ones((len(mites), len(saved["model"]["coefficient_names"]) + 1))
    for product in basis["products"]:
        for part in product["powers"]:
            values = quantities[part["quantity"]].to_numpy() - part["shifted"] * basis["shifts"][part["quantity"]]
            working[:, product["columns"]] *= values[:, None] ** part["power"]
    assert_allclose(working.T @ working, saved["cross_products"]["high"], rtol=1e-12)
    residuals = working @ saved["solution"]["residual_combination"]["high"]
    assert_allclose(residuals @ residuals, saved["solution"]["rss"], rtol=1e-10)
