"""What a model with absorbed effects cannot give, and why. Every refusal comes from here."""

from __future__ import annotations

from typing import Literal, TypeAlias

from linmod.basis.within import WithinBasis
from linmod.basis.working_basis import Basis
from linmod.errors import LinmodError

Need: TypeAlias = Literal["leverage", "level errors", "held-out rows", "explicit columns", "effects"]

_AS_TERMS = "If they have few levels, write them before the | as factors."
_REASONS: dict[Need, str] = {
    "leverage": "needs each row's leverage, which would take too long to find with the effects of {} absorbed. "
    "It is found if all but the largest factor have up to 1,000 levels together, in up to 30 million pairs with its "
    "levels. Plots of residuals do not need it, nor do HC1 and clustered errors.",
    "level errors": "needs the standard errors of the absorbed effects ({}), which are not estimated. "
    f"Slopes and differences do not need them. {_AS_TERMS}",
    "held-out rows": "predicts rows that are left out of the fit, whose absorbed effects ({}) may then be unknown. "
    f"Compare models by AIC or a test. {_AS_TERMS}",
    "explicit columns": f"needs a column for each level, and the effects of {{}} are absorbed. {_AS_TERMS}",
    "effects": "needs the effects of {}, which this model was saved without. "
    "Save it with fixed_effects=True, or with --fixed-effects on the command line.",
}


def can(basis: Basis, need: Need) -> bool:
    if not isinstance(basis, WithinBasis):
        return True
    if need == "effects":
        return basis.effects is not None
    return need == "leverage" and basis.effects is not None and basis.effects.leverages is not None


def require(basis: Basis, need: Need, purpose: str) -> None:
    if not can(basis, need):
        assert isinstance(basis, WithinBasis)
        if need == "leverage" and (basis.effects is None or not basis.effects.is_whole):
            raise LinmodError(f"{purpose} needs the rows, which a saved model does not hold. Fit the model again.")
        raise LinmodError(f"{purpose} {_REASONS[need].format(', '.join(basis.absorbed.labels))}")
