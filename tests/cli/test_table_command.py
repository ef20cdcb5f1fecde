from pathlib import Path

import pytest
from support.table_reading import word_cells, word_paragraphs

import linmod
from linmod import lm, regression_table

SMALL, LARGE = "abundance ~ WatrCont", "abundance ~ WatrCont + Topo"


def test_each_flag_is_the_librarys_argument(run):
    flags = "--se HC3 --label A --label B --keep Topo --keep W* --keep (I* --drop (Intercept) --rename WatrCont Water"
    flags += " --stars 0.1,0.02 --digits 4 --statistics nobs,aic --intervals 0.9 --title Mites"
    expected = regression_table(
        [lm(formula, "mites.csv", se="HC3") for formula in (SMALL, LARGE)],
        names=["A", "B"],
        keep=["Topo", "WatrCont"],
        rename={"WatrCont": "Water"},
        stars=[0.1, 0.02],
        digits=4,
        statistics=["nobs", "aic"],
        intervals=0.9,
        title="Mites",
    )
    assert run("table", "mites.csv", SMALL, ". ~ . + Topo", *flags.split()).out == f"{expected}\n"


def test_saved_models_and_groups(run):
    models = [lm(SMALL, "mites.csv"), lm(LARGE, "mites.csv", cluster="Substrate")]
    for model, name in zip(models, ("a.json", "b.json"), strict=True):
        model.save(name)
    assert run("table", "a.json", "b.json", "--stars", "none").out == f"{regression_table(models, stars=False)}\n"
    assert "as they were fitted" in run("table", "a.json", "--se", "HC3", status=2).err
    groups = linmod.lm_by(SMALL, "mites.csv", by="Topo")
    assert run("table", "mites.csv", SMALL, "--by", "Topo").out == f"{regression_table(groups)}\n"
    assert "formulas" in run("table", "mites.csv", status=2).err


@pytest.mark.parametrize(("suffix", "form"), [("tex", "latex"), ("md", "markdown"), ("html", "html"), ("csv", "csv")])
def test_a_file_has_the_form_that_its_name_ends_in(run, suffix, form):
    assert not run("anova", "mites.csv", LARGE, "-o", f"out.{suffix}").out
    assert Path(f"out.{suffix}").read_text("utf-8") == run("anova", "mites.csv", LARGE, "--format", form).out


def test_any_table_goes_to_word(run):
    pytest.importorskip("docx")
    model = lm(LARGE, "mites.csv")
    model.anova().to_docx("expected.docx", digits=6)
    run("anova", "mites.csv", LARGE, "-o", "out.docx", "--digits", "6")
    assert word_cells("out.docx") == word_cells("expected.docx")
    run("fit", "mites.csv", LARGE, "--explain", "--save", "model.json", "-o", "out.docx")
    assert [row[0] for row in word_cells("out.docx")][:5] == ["Term", *model.coef(), "R²"]
    assert word_paragraphs("out.docx") == [line for line in str(model.explain()).splitlines() if line]
    run("predict", "model.json", "mites.csv", "-o", "out.docx")
    assert [float(row[-1].replace("−", "-")) for row in word_cells("out.docx")[1:]] == pytest.approx(
        model.fitted(), 1e-3
    )


@pytest.mark.parametrize(
    "arguments",
    [
        ("anova", "mites.csv", SMALL, "-o", "mites.csv"),
        ("anova", "mit*.csv", SMALL, "-o", "./mites.csv", "--format", "docx"),
        ("table", "model.json", "-o", "model.json"),
        ("anova", "mites.csv", "abundance ~ nothing", "-o", "model.json"),
    ],
)
def test_neither_an_input_nor_a_failure_replaces_a_file(run, folder, arguments):
    lm(SMALL, "mites.csv").save("model.json")
    before = {each: each.read_bytes() for each in folder.iterdir()}
    run(*arguments, status=1)
    assert {each: each.read_bytes() for each in folder.iterdir()} == before


def test_outputs_that_cannot_be_made(run):
    assert "-o table.docx" in run("anova", "mites.csv", SMALL, "--format", "docx", status=2).err
    assert ".docx" in run("anova", "mites.csv", SMALL, "-o", "out.pdf", status=1).err
    assert "documents" in run("anova", "mites.csv", SMALL, "--digits", "3", status=2).err
