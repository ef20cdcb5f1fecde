import numpy as np
import pytest
from support.diagnostic_cases import any_batches, assert_close, peak_memory, remote  # noqa: F401
from support.effects_cases import DATA, each_case, model_of

from linmod import LinmodError, lm, load


@each_case
@pytest.mark.usefixtures("any_batches")
def test_matches_r(case):
    table, terms = model_of(case).predict(type="terms", se_fit=True), len(case["terms"][0])
    values = np.asarray(table)
    assert_close(values[:, :terms], case["terms"])
    assert_close(table["constant"][0], case["constant"])
    if not {"se", "cluster"} & case["options"].keys():
        assert_close(values[:, terms + 1 :], case["term_errors"])


def test_a_loaded_model_splits_new_rows_with_its_own_kind_of_errors(tmp_path):
    model, new = lm("y ~ x + g", DATA, se="HC3"), {"x": [DATA["x"].mean() + 1], "g": ["b"]}
    model.save(tmp_path / "model.json")
    table = load(tmp_path / "model.json").predict(new, "confidence", type="terms")
    assert_close(table["x"] + table["g"] + table["constant"], model.predict(new))
    slope = model.tidy().rows()[1]
    expected = [slope[name] for name in ("std_error", "conf_low", "conf_high")]
    assert_close([table[name][0] for name in ("se_x", "lwr_x", "upr_x")], expected)


def test_a_model_without_terms_is_its_constant():
    assert_close(lm("y ~ 1", DATA).predict(type="terms", se_fit=True), np.full((60, 1), DATA["y"].mean()))


def test_other_types_and_prediction_intervals_are_refused():
    with pytest.raises(LinmodError, match="'response' or 'terms'"):
        lm("y ~ x", DATA).predict(type="link")
    with pytest.raises(LinmodError, match="no prediction interval"):
        lm("y ~ x", DATA).predict(interval="prediction", type="terms")
