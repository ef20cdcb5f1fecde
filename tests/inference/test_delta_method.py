import numpy as np
from numpy.testing import assert_allclose

from linmod import Table, datasets, lm
from linmod.inference.coefficients import t_columns
from linmod.inference.delta_method import delta_errors, transformed
from linmod.inference.estimate_tables import NOT_ESTIMABLE, estimate_table

MODEL = lm("abundance ~ WatrCont + Topo", datasets.mites(), se="HC3")


def test_errors_are_the_quadratic_form_of_the_gradient():
    gradients = np.array([[1.0, 300.0, -2.0], [0.0, 0.0, 3.0]])
    variances = np.diag(gradients @ np.asarray(MODEL.vcov()) @ gradients.T)
    assert_allclose(delta_errors(MODEL._fit, gradients, MODEL._fit.coefficient_loadings) ** 2, variances, 1e-11)


def test_a_falling_function_swaps_the_ends_of_the_interval():
    before = t_columns(np.array([4.0]), np.array([0.5]), 10, 0.95)
    after = transformed(before, np.reciprocal, lambda x: -1 / x**2)
    assert_allclose([after["estimate"], after["std_error"]], [[0.25], [0.5 / 16]])
    assert_allclose([after["conf_low"], after["conf_high"]], [1 / before["conf_high"], 1 / before["conf_low"]])
    assert after["p_value"] == before["p_value"]


def test_a_table_keeps_a_group_named_like_a_result_and_explains_its_gaps():
    columns = t_columns(np.array([1.0, np.nan]), np.array([1.0, np.nan]), 10, 0.95)
    table = estimate_table(MODEL._fit, Table, {"term": ["a", "b"]}, {"estimate": [7, 8]}, columns, ["First."])
    assert table[table.columns[1]].tolist() == [7, 8]
    assert table["estimate"][0] == 1
    assert table.notes == ("First.", NOT_ESTIMABLE, *MODEL._fit.notes)
