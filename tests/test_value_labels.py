"""A labelled column is its codes beside numbers and its labels beside text, in fits, predictions and saved models."""

import numpy as np
import polars as pl
import pytest

from linmod import LinmodError, LinmodWarning, lm, lm_by, load, read

pytestmark = pytest.mark.filterwarnings("ignore:.*codes with labels")

CODES = {
    "y": [2.0, 3, 7, 6, 11, 10, 15, 17],
    "x": [1.0, 2, 3, 4, 5, 6, 7, 8],
    "dose": [0.0, 0, 10, 10, 50, 50, 100, 100],
    "smoker": [0.0, 1, 0, 0, 1, 1, 0, 1],
    "school": [8.0, 8, 12, 12, 15, 16, 19, 21],
    "income": [10.0, 20, 30, -9, 50, 65, -8, 80],
}
LABELS = {
    "dose": {0: "placebo", 10: "low", 50: "mid", 100: "high"},
    "smoker": {0: "no", 1: "yes"},
    "school": {code: str(code) for code in (8, 12, 15, 16, 19, 21)},
    "income": {-9: "refused", -8: "not known"},
}


@pytest.fixture
def path(tmp_path):
    pyreadstat = pytest.importorskip("pyreadstat")
    pyreadstat.write_dta(pl.DataFrame(CODES), str(tmp_path / "survey.dta"), variable_value_labels=LABELS)
    return tmp_path / "survey.dta"


@pytest.fixture(params=["file", "files", "frame", "lazy frame"])
def data(request, path):
    if request.param == "files":
        (path.parent / "part=1").mkdir()
        return path.rename(path.parent / "part=1" / path.name).parent.parent
    frame = read(path).filter(pl.col("x") > 0)
    return {"file": path, "frame": frame, "lazy frame": frame.lazy()}[request.param]


def estimates(model):
    return model.tidy()["estimate"]


@pytest.mark.parametrize(
    ("formula", "options"),
    [
        ("y ~ as.numeric(dose) + school", {}),
        ("y ~ log(dose + 1) + I(smoker * x)", {}),
        ("y ~ poly(dose, 2) + offset(smoker)", {}),
        ("smoker ~ x", {"weights": "dose"}),
        ("y ~ cut(dose, c(-1, 20, 100))", {}),
        ("y ~ ifelse(smoker, dose, 1)", {}),
        ('y ~ factor(smoker, levels = c(1, 0), labels = c("a", "b"))', {}),
        ("y ~ x", {"subset": "smoker != 1"}),
        ("y ~ x", {"subset": "factor(smoker) != 1"}),
        ("y ~ x", {"subset": "dose > smoker & dose %in% c(0, 10, 50)"}),
    ],
)
def test_numbers_meet_the_codes(data, formula, options, tmp_path):
    model, plain = lm(formula, data, **options), lm(formula, CODES, **options)
    assert estimates(model) == pytest.approx(estimates(plain))
    assert str(model.summary())
    model.save(tmp_path / ".model.json")
    words = {name: [LABELS[name][code] for code in CODES[name]] for name in ("dose", "smoker")}
    for new in (data, CODES, CODES | words):
        for each in (model, load(tmp_path / ".model.json")):
            assert each.predict(new) == pytest.approx(plain.predict(CODES))


@pytest.mark.parametrize(
    ("subset", "rows"),
    [
        ('smoker != "yes"', 4),
        ('dose > "low"', 4),
        ('dose %in% c("low", 100)', 4),
        ('income != "refused"', 7),
        ('factor(income) != "refused"', 7),
        ('!income %in% c("refused", "not known")', 6),
        ('as.character(dose) != "low"', 6),
    ],
)
def test_text_meets_the_labels(path, subset, rows):
    assert lm("y ~ x", path, subset=subset).nobs == rows


def test_a_term_is_a_factor_of_the_labels(data):
    model = lm("y ~ dose", data, subset="smoker >= 0", levels={"smoker": ["yes", "no"]})
    assert list(model.coef()) == ["(Intercept)", "doselow", "dosemid", "dosehigh"]
    for new in ([10, 100], ["low", "high"], ["10", "«100» high"]):
        assert model.predict({"dose": new}) == pytest.approx([6.5, 16])
    with pytest.raises(LinmodError, match="25"):
        model.predict({"dose": [25]})


def test_a_code_without_a_label_is_a_number_in_new_data(path):
    model = lm("y ~ as.numeric(dose)", path)
    assert model.predict({"dose": 25}) == pytest.approx(np.polyval(np.polyfit(CODES["dose"], CODES["y"], 1), [25]))


def test_analyses_and_groups_use_the_codes(path):
    formula = "y ~ as.numeric(dose) + x"
    model, plain = lm(formula, path), lm(formula, CODES)
    assert model.augment()["resid"] == pytest.approx(plain.residuals())
    assert estimates(model.update(". ~ . - x")) == pytest.approx(estimates(plain.update(". ~ . - x")))
    crossed = "y ~ as.numeric(dose) + factor(smoker)"
    means = [lm(crossed, data).emmeans("smoker", at={"dose": 10}) for data in (path, CODES)]
    assert means[0]["estimate"] == pytest.approx(means[1]["estimate"])
    groups = [lm_by("y ~ as.numeric(dose)", data, by="smoker") for data in (path, CODES)]
    assert estimates(groups[0]) == pytest.approx(estimates(groups[1]))


def test_a_word_that_matches_no_row_is_refused(path):
    with pytest.raises(LinmodError, match='"Yes" is not a label of `smoker`'):
        lm("y ~ x", path, subset='smoker != "Yes"')
    with pytest.raises(LinmodError, match='"refused" is compared with numbers'):
        lm("y ~ x", read(path), subset='income != "refused"')


@pytest.mark.filterwarnings("error")
def test_a_labelled_code_that_is_used_as_a_number_is_named(path):
    with pytest.warns(LinmodWarning, match='labels: -9 "refused"\\.'):
        lm("y ~ income", path, subset="income != -8")
    with pytest.warns(LinmodWarning, match='-9 "refused", -8 "not known"'):
        read(path)
    lm("y ~ income", path, subset="income > 0")
    lm("smoker ~ dose + school + I(income > 0)", path)


@pytest.mark.parametrize("last", ["f", "unlabelled"])
def test_text_codes_and_their_labels_both_name_a_level(tmp_path, last):
    pyreadstat = pytest.importorskip("pyreadstat")
    path, data = tmp_path / "survey.sav", CODES | {"sex": [*"mfmfmff", last]}
    pyreadstat.write_sav(pl.DataFrame(data), str(path), variable_value_labels={"sex": {"m": "male", "f": "female"}})
    for subset in ('sex != "m"', 'sex != "male"', '!sex %in% c("m")', '"m" != factor(sex)'):
        assert lm("y ~ x", path, subset=subset).nobs == 5
    for formula in ("y ~ sex", 'y ~ I(sex == "m")'):
        lm(formula, path).save(tmp_path / "model.json")
        for new in (path, data, read(path)):
            assert load(tmp_path / "model.json").predict(new) == pytest.approx(lm(formula, data).predict(data))
    for subset in ('sex != "m"', 'sex != "male"'):
        assert lm("y ~ x", read(path), subset=subset).nobs == 5
    assert dict(lm("y ~ sex", read(path)).coef()) == dict(lm("y ~ sex", path).coef())
    if last == "f":
        with pytest.raises(LinmodError, match='"M" is not a code or a label'):
            lm("y ~ x", path, subset='sex != "M"')


@pytest.mark.parametrize("words", [("none", "10", "50", "100 or more"), ("000", "010", "050", "100")])
def test_a_model_that_knows_only_labels_takes_a_file_whose_labels_spell_its_codes(tmp_path, words):
    pyreadstat = pytest.importorskip("pyreadstat")
    path, labels = tmp_path / "survey.dta", dict(zip((0, 10, 50, 100), words, strict=True))
    pyreadstat.write_dta(pl.DataFrame(CODES), str(path), variable_value_labels={"dose": labels})
    dose = pl.Series([labels[code] for code in CODES["dose"]], dtype=pl.Enum(labels.values()))
    assert lm("y ~ dose", CODES | {"dose": dose}).predict(path) == pytest.approx(np.repeat([2.5, 6.5, 10.5, 16], 2))


def test_levels_that_a_survey_numbers_itself_are_ordinary_levels():
    levels = ["[5] no", "[9] yes"]
    frame = pl.DataFrame({"y": [1.0, 3, 6, 8], "g": pl.Series(np.repeat(levels, 2), dtype=pl.Enum(levels))})
    assert list(lm("y ~ g", frame).coef()) == ["(Intercept)", "g[9] yes"]
    assert estimates(lm("y ~ as.numeric(g)", frame)) == pytest.approx([-3, 5])


def test_fits_with_one_formula_keep_their_own_codes():
    for levels, slope in ((["«0» no", "«1» yes"], 5), (["«0» no", "«2» yes"], 2.5), (["no", "yes"], 5)):
        frame = pl.DataFrame({"y": [1.0, 3, 6, 8], "g": pl.Series(np.repeat(levels, 2), dtype=pl.Enum(levels))})
        assert estimates(lm("y ~ as.numeric(g)", frame))[1] == pytest.approx(slope)
