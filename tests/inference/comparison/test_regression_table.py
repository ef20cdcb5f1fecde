import csv
import io
import json
import pickle
import re
from pathlib import Path

import numpy as np
import pytest
from support.table_reading import html_cells, word_cells

import linmod
from linmod import LinmodError, LinmodWarning, Table, lm, regression_table

R = json.loads((Path(__file__).parents[2] / "references" / "tables.json").read_text())
DATA = R["data"]
NUMBERS = ("estimate", "std_error", "p_value", "conf_low", "conf_high")


def fitted(cases):
    return [lm(case["formula"], DATA, **case["options"]) for case in cases]


@pytest.fixture(scope="module")
def models():
    return fitted(R["plain"])


def shown(table, **options):
    """Each titled row's cells, with those of the row under it as "TITLE below"."""
    rows, title = {}, "names"
    for first, *cells in (row for row in html_cells(table.to_html(**options)) if len(row) > 1):
        title = first or (f"{title} below" if rows else title)
        rows[title] = cells
    return rows


def terms(table):
    titles = list(shown(table))
    return [title for title in titles if f"{title} below" in titles]


def assert_matches(table, cases):
    rows = shown(table)
    for column, case in enumerate(cases):
        name = f"Model {column + 1}"
        for index, term in enumerate(case["term"]):
            expected = {each: case[each][index] for each in NUMBERS} | case["statistics"]
            assert {each: table[(name, term), each] for each in expected} == pytest.approx(expected, rel=1e-7)
            stars = "*" * sum(expected["p_value"] < limit for limit in (0.05, 0.01, 0.001))
            assert rows[term][column] == f"{expected['estimate']:z.5f}{stars}"
            assert rows[f"{term} below"][column] == f"[{expected['conf_low']:z.5f}, {expected['conf_high']:z.5f}]"
        assert rows["N"][column] == str(case["statistics"]["nobs"])
        assert rows["R²"][column] == f"{case['statistics']['r_squared']:.5f}"


def test_models_that_differ_in_rows_response_weights_and_errors_match_r(models):
    table = regression_table(*models, statistics=list(R["plain"][0]["statistics"]), intervals=0.9, digits=5)
    assert_matches(table, R["plain"])
    rows = shown(table)
    assert rows["Response"] == ["y", "log(y)", "y", "y", "y"]
    assert rows["Standard errors"] == ["classical", "HC3", "classical", "clustered", "classical"]
    assert rows["Clustered by"] == ["", "", "", "site", ""]
    assert rows["Weights"] == ["", "", "w", "", ""]
    assert rows["twice"] == ["", "", "NA", "", ""]  # aliased in one model, and absent from the rest
    assert "90%" in table.notes[0]
    assert [note[:3] for note in table.notes if "intercept" in note] == ["(5)"]
    assert any("same response and rows" in note for note in table.notes)


def test_absorbed_effects_match_fixest(models):
    absorbing = fitted(R["absorbed"])
    table = regression_table(absorbing, models[0], intervals=0.9, digits=5, rename={"year": "Year"})
    assert_matches(table, R["absorbed"])
    rows = shown(table)
    assert (rows["Fixed effects: site"], rows["Fixed effects: Year"]) == (["Yes", "Yes", "No"], ["No", "Yes", "No"])
    assert rows["Within R²"] == [*(f"{case['statistics']['within_r_squared']:.5f}" for case in R["absorbed"]), ""]
    assert not any("from zero" in note for note in table.notes)


def test_dummies_count_as_fixed_effects_but_a_trend_does_not():
    table = regression_table([lm(f"y ~ x {rest}", DATA) for rest in ("| year", "+ factor(year)", "+ year")])
    assert shown(table)["Fixed effects: year"] == ["Yes", "Yes", "No"]


def test_every_format_shows_the_same_cells(models, tmp_path):
    table, case = regression_table(*models[:2], keep="x"), R["plain"][0]
    cells = [row for row in html_cells(table.to_html()) if len(row) > 1]
    assert cells[3][1] == f"({case['std_error'][1]:.3f})"
    expected = " ".join(cell for row in cells for cell in row).split()
    printed = str(table).removesuffix("\n".join(table.notes))
    assert re.sub("-{3,}", "", printed).split() == expected
    markdown = [line for line in table.to_markdown().splitlines() if line.startswith("|") and ":-" not in line]
    assert re.sub(r"[|\\]", "", " ".join(markdown)).split() == expected
    pytest.importorskip("docx")
    table.to_docx(tmp_path / "table.docx")
    assert word_cells(tmp_path / "table.docx") == cells


def test_programs_get_machine_names_and_every_digit(models):
    table = regression_table(*models, rename={"x": "Dose"}, digits=1)
    rows = list(csv.DictReader(io.StringIO(table.to_csv())))
    assert (rows[1]["model"], rows[1]["term"], float(rows[1]["estimate"])) == ("Model 1", "x", models[0].coef()["x"])
    assert json.loads(table.to_json())[1]["nobs"] == 90
    assert table.to_polars()["weights"].unique(maintain_order=True).to_list() == [None, "w"]
    assert str(pickle.loads(pickle.dumps(table))) == str(table)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"keep": ["z", "g"]}, ["z", "gq", "gr", "gp"]),
        ({"keep": "x*"}, ["x", "x:gq", "x:gr"]),
        ({"keep": re.compile("r$"), "drop": "x:g"}, ["gr"]),
        ({"drop": ["(Intercept)", "*g*", "twice"]}, ["x", "z"]),
        ({"keep": ["x", "x:gq"], "rename": {"x": "Dose", "gq": "Q"}}, ["Dose", "Dose × Q"]),
    ],
)
def test_choosing_coefficients(models, options, expected):
    assert terms(regression_table(*models, **options)) == expected


def test_names_with_stars_and_brackets_are_taken_literally():
    model = lm("y ~ I(x * z) + I(x + z) + cut(w, c(0, 1, 2, 3), right = FALSE)", DATA)
    assert terms(regression_table(model, keep="I(x * z)")) == ["I(x * z)"]
    assert [name[-5:] for name in terms(regression_table(model, keep="*[1,2)"))] == ["[1,2)"]


def test_a_model_with_nothing_shown_keeps_its_column_and_hidden_terms_are_named(models):
    table = regression_table(*models[:2], keep="gappy")
    assert shown(table)["N"] == ["90", "86"]
    assert "(1): Included but not shown: x and g." in table.notes
    assert shown(regression_table(lm("y ~ 0", DATA)))["N"] == ["90"]


def test_one_title_joins_rows_across_models_but_never_within_one():
    first, second, both = (lm(f"y ~ 0 + {right}", DATA) for right in ("x", "z", "x + z"))
    cells = html_cells(regression_table(first, second, both, rename={"x": "T", "z": "T"}).to_html())
    assert [list(map(bool, row[1:])) for row in cells if row[0] == "T"] == [[True] * 3, [False, False, True]]


def test_the_intercept_leads_even_if_the_first_model_has_none(models):
    assert terms(regression_table(models[4], models[0]))[0] == "(Intercept)"


def test_stars(models):
    p_value = R["plain"][0]["p_value"][3]
    for stars, count in ((False, 0), ([p_value * 0.99], 0), ([p_value * 1.01, p_value * 0.99, 0.999], 2)):
        table = regression_table(models[0], stars=stars)
        assert shown(table)["gr"][0].count("*") == count
        assert table.notes[0].count("p <") == len(stars or ())


@pytest.mark.parametrize("scale", [1e-200, 1e-9, 1e-4, 1e-2, 1, 1e8, 1e200])
@pytest.mark.parametrize("digits", [None, 0, 3])
def test_no_scale_rounds_an_error_away(scale, digits):
    model = lm("y ~ x + g", DATA | {"x": np.array(DATA["x"]) / scale})
    rows, case = shown(regression_table(model), digits=digits), R["plain"][0]
    error = case["std_error"][1] * scale
    assert float(rows["x below"][0].strip("()")) == pytest.approx(error, rel=0.5 if digits is not None else 0.05, abs=0)
    assert abs(float(rows["x"][0].rstrip("*")) - case["estimate"][1] * scale) <= error / 2


def test_many_models_are_named_by_their_keys(models):
    assert shown(regression_table(linmod.lm_by("y ~ x", DATA, by="g")))["N"] == [str(DATA["g"].count(g)) for g in "pqr"]
    assert (
        shown(regression_table(linmod.lm_by("y ~ 1", DATA, by=["year", "g"], subset="g == 'p'")))["names"][0]
        == "2020, p"
    )
    assert shown(regression_table(linmod.lm_many("~ x", DATA, ["y", "z"])))["Response"] == ["y", "z"]
    assert shown(regression_table({"Base": models[0]}, models[1:3]))["names"] == ["Base", "Model 2", "Model 3"]
    assert shown(regression_table(models[:2], names=["A", "B"]))["names"] == ["A", "B"]
    stacked = Table.stack(regression_table({name: models[0]}) for name in "AB")
    assert shown(stacked)["names"] == ["A", "B"]


def test_loaded_models_give_the_same_table(models, tmp_path):
    models = [*models, *fitted(R["absorbed"])]
    for number, model in enumerate(models):
        model.save(tmp_path / f"{number}.json")
    loaded = [linmod.load(tmp_path / f"{number}.json") for number in range(len(models))]
    assert str(regression_table(loaded)) == str(regression_table(models))


def test_frequencies_count_in_n():
    assert shown(regression_table(lm("y ~ x", DATA, frequency="year")))["N"] == [f"{sum(DATA['year']):,}"]


def test_a_notebook_shows_all_of_a_long_table():
    table = regression_table([lm("y ~ x + factor(site)", DATA)] * 5)
    assert len(table) > 60
    assert (table._repr_html_(), repr(table)) == (table.to_html(), str(table))


def test_fits_without_errors():
    with pytest.warns(LinmodWarning, match="perfect"):
        regression_table(lm("twice ~ x", DATA))
    rows = shown(regression_table(lm("y ~ x", {"y": [1, 4], "x": [0, 2]})))
    assert (rows["x"], rows["x below"]) == (["1.500"], ["(NA)"])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"names": ["A", "B"]}, "list of 1 different"),
        ({"keep": "X"}, "no coefficient or term"),
        ({"drop": 3}, "takes names"),
        ({"rename": {"g": "Group"}}, "gq and gr"),
        ({"rename": ["x"]}, "takes a dict"),
        ({"stars": [5, 1]}, "stars must"),
        ({"digits": -1}, "digits must"),
        ({"statistics": "r2"}, "r_squared"),
        ({"intervals": 95}, "intervals must"),
        ({"title": 1}, "title must"),
    ],
)
def test_bad_options(models, options, message):
    with pytest.raises(LinmodError, match=message):
        regression_table(models[0], **options)


@pytest.mark.parametrize("given", [(), ([],), ("y ~ x",)])
def test_only_models_are_taken(given):
    with pytest.raises(LinmodError, match="Give fitted models"):
        regression_table(*given)
