"""statsmodels' attributes give linmod's spelling."""

import re

import numpy as np
import pytest
from support.native_cases import PLAIN

from linmod import lm

NUMBERS = """params bse tvalues pvalues rsquared rsquared_adj fvalue f_pvalue df_model df_resid llf ssr scale
mse_resid resid fittedvalues HC0_se HC3_se"""


@pytest.mark.parametrize("name", NUMBERS.split())
def test_the_spelling_gives_statsmodels_number(name):
    api = pytest.importorskip("statsmodels.formula.api")
    model = lm("y ~ x + w", PLAIN)
    with pytest.raises(AttributeError) as error:
        getattr(model, name)
    ours = eval(re.search(r"Use (.*)\.$", str(error.value))[1], {"model": model})
    np.testing.assert_allclose(np.asarray(ours), getattr(api.ols("y ~ x + w", PLAIN).fit(), name))


def test_fit_and_plain_typos():
    model = lm("y ~ x", PLAIN)
    with pytest.raises(AttributeError, match="fits at once"):
        model.fit()
    with pytest.raises(AttributeError, match=r"no attribute 'sumary'$"):
        model.sumary()
