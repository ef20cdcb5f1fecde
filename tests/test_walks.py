"""Three users' work from start to end, with only what the manual teaches. The numbers are R's."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from linmod import anova, datasets, lm, lm_by, load, read

TESTS = Path(__file__).parent
R = json.loads((TESTS / "references" / "walks.json").read_text(encoding="utf-8"))


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def assert_columns(table, expected):
    for name, values in expected.items():
        np.testing.assert_allclose(table[name], np.array(values, float), rtol=1e-8, err_msg=name)


def linmod(*arguments):
    return subprocess.check_output([sys.executable, "-m", "linmod", *arguments], encoding="utf-8")


def test_a_student_takes_a_course():
    r = R["student"]
    line = lm("y ~ x", datasets.fertilizer())
    line.plot_fit(residuals=True).savefig("line.png")
    assert Path("line.png").read_bytes().startswith(b"\x89PNG")
    assert_columns(line.tidy(), r["line"])
    assert line.summary().r_squared == pytest.approx(r["r_squared"])
    assert_columns(line.predict({"x": 450}, interval="confidence"), r["confidence"])

    full = lm("abundance ~ WatrCont + SubsDens * Topo + Shrub", datasets.mites())
    assert_columns(full.tidy(), r["full"])
    cores = {"WatrCont": [300, 500], "SubsDens": 40, "Topo": "Hummock", "Shrub": "Few"}
    assert_columns(full.predict(cores, interval="prediction"), r["prediction"])
    assert_columns(full.drop1(), r["drop1"])
    assert_columns(anova(full.update(". ~ . - SubsDens:Topo - Shrub"), full), r["anova"])

    curved = full.update("log1p(.) ~ poly(WatrCont, 2) + SubsDens + Topo")
    assert_columns(curved.tidy(), r["curved"])
    assert curved.rstandard() == pytest.approx(r["rstandard"])
    assert curved.check()["normality"].p_value == pytest.approx(r["shapiro"], rel=1e-5)
    assert len(curved.plot().axes) == 4


def test_an_ecologist_goes_from_a_workbook_to_a_paper():
    r = R["ecologist"]
    penguins = read(TESTS.parent / "docs" / "data" / "penguins.xlsx", na=-999)
    mass = lm("log(`Mass (g)`) ~ `Flipper (mm)` + Species * Sex", penguins, baseline={"Species": "Gentoo"})
    assert_columns(mass.tidy(), r["mass"])
    assert_columns(mass.anova(type=2), r["anova"])
    assert_columns(mass.emmeans("Species", by="Sex"), r["means"])
    assert_columns(mass.pairs("Species", by="Sex"), r["pairs"])

    worst = np.nanargmax(np.abs(mass.rstudent()))
    assert worst + 1 == r["outlier"]
    assert_columns(mass.update(subset=np.arange(len(penguins)) != worst).tidy(), r["without"])

    assert f"{r['anova']['statistic'][0]:.3f}" in mass.anova(type=2).to_latex()
    mass.plot_fit(by="Species").savefig("figure.pdf")
    assert Path("figure.pdf").read_bytes().startswith(b"%PDF")


def test_an_analyst_goes_from_parquet_files_to_scores():
    r, formula = R["analyst"], "spend ~ treated + before"
    pl.DataFrame(r["sales"], strict=False).write_parquet("sales", partition_by="segment")
    models = lm_by(formula, "sales", by="segment", cluster="store")
    printed = json.loads(linmod("fit", "sales", formula, "--cluster", "store", "--by", "segment", "--format", "json"))
    for segment, expected in r["segments"].items():
        for rows in (json.loads(models.tidy().to_json()), printed["coefficients"]):
            assert_columns(pl.DataFrame(rows).filter(segment=segment), expected)

    lm(formula, "sales", cluster="store").save("spend.json")
    assert_columns(load("spend.json").tidy(), r["overall"])
    pl.DataFrame({"customer": ["007", "008"], "treated": [0, 1], "before": [45, 60]}).write_parquet("new.parquet")
    linmod("predict", "spend.json", "new.parquet", "-o", "scored.parquet")
    scored = pl.read_parquet("scored.parquet")
    assert scored["customer"].to_list() == ["007", "008"]
    assert_columns(scored, {"fit": r["scores"]})
