import numpy as np
import pytest
from support.diagnostic_cases import any_batches, assert_close, peak_memory, remote  # noqa: F401
from support.effects_cases import DATA, each_case, model_of

from linmod import LinmodError, lm
from linmod.data.memory import MemorySource
from linmod.inference import cell_medians


@each_case
@pytest.mark.usefixtures("any_batches")
def test_matches_car_on_the_weighted_residuals(case):
    model = model_of(case)
    for table, expected in ((remote(model).levene(), "levene"), (model.levene(["side", "treat"]), "levene_by")):
        assert_close([table[name][0] for name in ("df", "statistic", "p_value")], case[expected])


@pytest.mark.parametrize("most", [0, 40, 10**6])
@pytest.mark.usefixtures("any_batches")
def test_medians_are_exact_however_few_values_may_be_held(most, monkeypatch):
    monkeypatch.setattr(cell_medians, "_MOST_CANDIDATES", most)
    monkeypatch.setattr(cell_medians, "_COUNTER_BITS", 10)
    rng = np.random.default_rng(0)
    cells, values = rng.integers(0, 5, 201), rng.normal(size=201)
    values = np.choose(cells, [values, values.round(), -np.exp(50 * values), 1 + 1e-14 * values, 0 * values])
    source = MemorySource({"cell": cells, "value": values}, {"cell": "integer", "value": "float"}, 201)
    medians = cell_medians.cell_medians(source, lambda batch: tuple(batch.columns.values()), 6, 201)
    np.testing.assert_array_equal(medians, [*(np.median(values[cells == cell]) for cell in range(5)), np.nan])


def test_refuses_designs_that_have_no_spread_to_compare():
    with pytest.raises(LinmodError, match="no factor"):
        lm("y ~ x", DATA).levene()
    with pytest.raises(LinmodError, match="more than two rows"):
        lm("y ~ g", {"y": [1, 2, 4, 8, 3, 3.5], "g": list("aabbcc")}).levene()
