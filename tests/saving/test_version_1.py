"""Files in version 1 of the format, which every release must open. Never write them again: add others."""

import json
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

from linmod import datasets, load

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
