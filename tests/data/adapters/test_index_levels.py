"""A named level of a pandas index as a column."""

import numpy as np
import pytest
from support.native_cases import PLAIN, assert_same_fit

from linmod import lm, lm_by

pd = pytest.importorskip("pandas")
FRAME = pd.DataFrame(PLAIN)


@pytest.mark.parametrize("levels", [["g"], ["x"], ["g", "x"]])
def test_a_level_is_a_column_everywhere(levels):
    indexed = FRAME.set_index(levels)
    model, expected = lm("y ~ x + g", indexed, cluster="g"), lm("y ~ x + g", FRAME, cluster="g")
    assert_same_fit(model, expected)
    np.testing.assert_allclose(model.predict(indexed.head(5)), expected.fitted()[:5])
    assert model.augment().to_pandas().reset_index()["x"].tolist() == FRAME["x"].tolist()
    group = lm_by("y ~ x", indexed, "g")["b"]
    assert_same_fit(group, lm("y ~ x", FRAME, subset='g == "b"'))
    assert group.augment()["y"].tolist() == FRAME["y"][FRAME["g"] == "b"].tolist()


def test_the_dot_leaves_it_out_and_a_column_comes_first():
    assert list(lm("y ~ .", FRAME.set_index("g")).coef()) == ["(Intercept)", "x", "w"]
    assert_same_fit(lm("y ~ x", FRAME.rename_axis("x")), lm("y ~ x", FRAME))
