"""Requests for models that linmod does not fit are refused by name."""

import pytest
from support.effects_cases import DATA

from linmod import LinmodError, lm


@pytest.mark.parametrize(
    ("formula", "options", "named"),
    [
        ("y ~ treat + Error(site / treat)", {}, "strata"),
        ("y ~ treat + (1 | site)", {}, "mixed"),
        ("y ~ 1 | site | x ~ z", {}, "instrument"),
        ("y ~ (x ~ z)", {}, "instrument"),
        ("y ~ 1 + [x ~ z]", {}, "instrument"),
        ("Surv(y, treat) ~ x", {}, "survival"),
        ("treat ~ x", {"family": "binomial"}, "generalised"),
        ("y ~ x", {"random": "~ 1 | site"}, "random"),
        ("y ~ x", {"instruments": "z"}, "instrument"),
    ],
)
def test_the_message_names_the_model(formula, options, named):
    with pytest.raises(LinmodError, match="does not fit") as refusal:
        lm(formula, DATA, **options)
    assert named in str(refusal.value)
