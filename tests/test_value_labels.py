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
    for new in ([10, 100], ["low", "high"], ["10", "[100] high"]):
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
