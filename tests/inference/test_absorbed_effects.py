"""Analyses of a model with absorbed effects equal those of the same model with dummies."""

import numpy as np
import pytest
from support.diagnostic_cases import assert_close
from support.effects_cases import DATA, pairs_of

from linmod import LinmodError, lm

ANALYSES = {
    "estimate": lambda m: m.estimate(["x / treat", "x + `x:treat`"]),
    "test": lambda m: m.test("x = 2 * treat + 1"),
    "effects": lambda m: pairs_of(m.average_effects(["x", "treat", "z", "g"])),
    "effects by": lambda m: pairs_of(m.average_effects("treat", by="site")),
    "levene": lambda m: m.levene("g"),
    "effect sizes": lambda m: m.anova(2, effect_size=True)["partial_eta_squared"][-4:],
    "covratio": lambda m: m.covratio(),
    "cook": lambda m: m.cooks_distance(),
    "dfbeta": lambda m: m.dfbeta("x"),
}
TERMS = "x * treat + log(z) + g"


@pytest.mark.parametrize("analysis", ANALYSES.values(), ids=ANALYSES)
@pytest.mark.parametrize("options", [{}, {"weights": "w", "se": "HC1"}])
def test_equals_the_fit_with_dummies(analysis, options):
    expected = analysis(lm(f"y ~ site + {TERMS}", DATA, **options))
    assert_close(analysis(lm(f"y ~ {TERMS} | site", DATA, **options)), expected)


def test_what_needs_the_dummies_is_refused():
    model = lm("y ~ x | site", DATA)
    for call in (model.boxcox, lambda: model.predict(type="terms"), lambda: model.predict(se_fit=True)):
        with pytest.raises(LinmodError, match="absorbed"):
            call()


def test_frequencies_give_the_results_of_the_repeated_rows():
    data, formula = DATA.with_columns(count=np.arange(60) % 4), f"y ~ {TERMS}"
    counted, repeated = lm(formula, data, frequency="count"), lm(formula, data[np.repeat(range(60), data["count"])])
    for analysis in (ANALYSES["effects"], ANALYSES["effects by"], lambda m: m.levene(), lambda m: m.boxcox()):
        assert_close(analysis(counted), analysis(repeated), 1e-7)
