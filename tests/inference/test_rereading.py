"""Analyses that read the rows again get the same rows, or say why they cannot."""

import numpy as np
import pytest

from linmod import DataError, lm

ROWS = 400_000  # too many to be copied


@pytest.fixture(scope="module")
def changed():
    generator = np.random.default_rng(0)
    data = {name: generator.normal(size=ROWS) for name in ("x", "u", "z", "y")}
    models = lm("y ~ ns(x, 2) + u", data), lm("y ~ x + u", data)
    data["y"][1] += 100
    return models


@pytest.mark.parametrize(
    "analysis",
    [
        lambda model: model.add1("z"),
        lambda model: model.step("forward", "~ . + z"),
        lambda model: model.cv(3),
        lambda model: model.cv("loo"),
        lambda model: model.check(),
    ],
)
def test_one_changed_cell_of_borrowed_data_is_noticed(changed, analysis):
    for model in changed:
        with pytest.raises(DataError, match="data has changed since"):
            analysis(model)


def test_a_backward_search_reads_no_rows(changed):
    assert changed[1].step(criterion="BIC").formula == "y ~ 1"
