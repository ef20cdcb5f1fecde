"""Files in version 2 of the format, which every release must open. Never write them again: add others."""

import json
from datetime import datetime
from pathlib import Path
from zoneinfo import ZoneInfo

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose

from linmod import datasets, load

FOLDER = Path(__file__).parent / "version_2"
FROM_R = json.loads((FOLDER.parents[1] / "references" / "saving_2.json").read_text())
ENV = {"mites_env": {"hinge": lambda x, at: np.maximum(x - at, 0)}}


def rows_of(name, rows):
    """New data as a user might give it: a labelled column by its codes, and times without their zone."""
    if name.startswith("penguins"):
        return datasets.penguins().drop_nulls()[rows]
    hour, mites = np.array(rows), datasets.mites()[rows]
    start = datetime(2024, 3, 30, tzinfo=ZoneInfo("Europe/Paris"))
    times = pl.datetime_range(start, start.replace(month=4), "1h", eager=True)[rows].dt.replace_time_zone(None)
    matrix = np.column_stack([mites["WatrCont"], np.log(mites["WatrCont"])])
    return mites.to_dict() | {"t": times, "dose": 10 * (hour % 3), "X": matrix, "stamp": 1.7e9 + hour**2 / 64}


@pytest.mark.parametrize("name", FROM_R)
def test_an_old_file_still_agrees_with_r(name):
    model, expected = load(FOLDER / f"{name}.json", env=ENV.get(name)), FROM_R[name]
    # R's fit has dummies in place of absorbed effects, and its time stamps have another origin.
    in_r = slice(1, 3) if name in ("penguins_absorbed", "mites_rescued") else slice(None)
    tidy, here = model.tidy(), in_r if name == "mites_rescued" else slice(None)
    assert_allclose(tidy["estimate"][here], expected["estimates"][in_r], rtol=1e-9)
    assert_allclose(tidy["std_error"][here], expected["errors"][in_r], rtol=1e-9)
    assert_allclose(model.glance()["aic"], expected["aic"], rtol=1e-9)
    assert_allclose(model.predict(rows_of(name, expected["rows"])), np.array(expected["predictions"])[:, 0], rtol=1e-9)
    if "sumsq" in expected and name != "penguins_absorbed":
        assert_allclose(model.anova()["sumsq"], expected["sumsq"], rtol=1e-9)


def test_an_old_file_gives_marginal_means_and_keeps_the_names_of_contrasts():
    model, expected = load(FOLDER / "mites_means.json"), FROM_R["mites_means"]
    assert list(model.coef()) == expected["terms"]
    assert_allclose(model.emmeans("Shrub")["estimate"], expected["means"]["emmean"], rtol=1e-9)
    assert_allclose(model.emmeans("Shrub")["std_error"], expected["means"]["SE"], rtol=1e-9)


@pytest.mark.parametrize("name", FROM_R)
def test_saving_again_keeps_every_entry(name, tmp_path):
    load(FOLDER / f"{name}.json", env=ENV.get(name)).save(again := tmp_path / "model.json")
    old, new = json.loads((FOLDER / f"{name}.json").read_bytes()), json.loads(again.read_bytes())
    assert old["version"] == 2
    if old["absorbed"]:
        old["absorbed"]["effects"] = None  # which `save` leaves out unless asked
    for entry in old.keys() - {"version", "written_by", "sha256"}:
        assert new[entry] == old[entry]
