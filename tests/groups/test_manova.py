import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from support.scale_cases import assert_same_table

from linmod import LinmodError, LinmodWarning, lm, lm_by, lm_many

RECORDED = json.loads((Path(__file__).parents[1] / "references" / "manova.json").read_text())
DATA = pl.DataFrame(RECORDED["data"], strict=False)


def assert_recorded(case, data):
    table = lm_many(case["formula"], data, **case["options"]).manova(case["test"], case["type"])
    assert_same_table(table, {name: np.array(values) for name, values in case["table"].items()})


@pytest.mark.parametrize("case", RECORDED["cases"], ids=lambda case: f"{case['formula']} {case['type']} {case['test']}")
def test_tables_are_those_of_r_and_car(case):
    assert_recorded(case, DATA)


@pytest.mark.usefixtures("streaming")
@pytest.mark.parametrize("case", RECORDED["cases"][::4])
def test_a_stream_gives_the_same(case):
    assert_recorded(case, DATA.lazy())


@pytest.mark.parametrize("method", ["BH", "holm"])
def test_p_values_are_adjusted_for_each_term_across_the_models(method):
    models = lm_many("cbind(a, b, c, gappy) ~ x + g", DATA)
    adjusted = models.tidy(adjust=method)
    np.testing.assert_allclose(adjusted["p_value"], RECORDED["adjusted"][method], rtol=1e-9)
    np.testing.assert_array_equal(adjusted["conf_low"], models.tidy()["conf_low"])


@pytest.mark.parametrize("type", [1, 2, 3])
def test_the_units_and_origins_of_the_responses_do_not_matter(type):
    moved = DATA.with_columns(a=(pl.col("a") * 100).round() + 1e12, c=pl.col("c") * 1e-30)
    formula = "cbind(a, c) ~ x + g * h"
    assert_same_table(lm_many(formula, moved).manova(type=type), lm_many(formula, DATA).manova(type=type))


def test_each_group_has_its_own_tests(hold):
    formula = "cbind(a, gappy) ~ x + g"
    table = lm_many(formula, hold(DATA), by="h", weights=DATA["w"].to_numpy()).manova("Wilks", 2).to_polars()
    for level in "uv":
        assert_same_table(
            {name: column.to_numpy() for name, column in table.filter(h=level).to_dict().items()},
            lm_many(formula, DATA.filter(h=level), weights="w").manova("Wilks", 2),
        )


def test_a_group_that_cannot_be_tested_spares_the_others():
    data = DATA.with_columns(part=pl.int_range(pl.len()) < 3)
    with pytest.warns(LinmodWarning, match="1 of 2 groups could not be tested. For part = True"):
        assert list(lm_many("cbind(a, c) ~ x", data, by="part").manova()["part"]) == [False]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: lm_many("cbind(a, c) ~ x", DATA).manova("F"), "test must be one of"),
        (lambda: lm_many("cbind(a, c) ~ x", DATA).manova(type=4), "type must be"),
        (lambda: lm_many("cbind(a) ~ x", DATA).manova(), "two or more"),
        (lambda: lm_many("cbind(a, c) ~ 1", DATA).manova(), "has none"),
        (lambda: lm_many("cbind(a, c) ~ x", DATA, cluster="site").manova(), "clustered errors"),
        (lambda: lm_many("cbind(a, c, total = a + c) ~ x", DATA).manova(), "residuals of total follow"),
        (lambda: lm_many("cbind(a, twice) ~ x", DATA).manova(), "fit twice exactly"),
        (lambda: lm_many("cbind(a, b, c) ~ x", DATA[:4]).manova(), "there are 2"),
        (lambda: lm_by("a ~ x", DATA, "h").manova(), "several responses"),
        (lambda: lm("cbind(a, c) ~ x", DATA), "lm_many"),
        (lambda: lm_many("cbind(a, a) ~ x", DATA), "each response once"),
        (lambda: lm_many("cbind(a, nothing) ~ x", DATA), "no column 'nothing'"),
        (lambda: lm_many("cbind(a, c) ~ x", DATA, "b"), "lists the responses already"),
        (lambda: lm_many("a ~ x", DATA), "Name the responses"),
    ],
)
def test_bad_input_is_an_error(call, message):
    with pytest.raises(LinmodError, match=message):
        call()
