"""Changes to a model that may cure a fault, as calls of `update`."""

from __future__ import annotations

import json
import math
import warnings
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from linmod.arrays import Floats
from linmod.errors import LinmodError, LinmodWarning
from linmod.fit import Fit, fit_model
from linmod.formula import Name, Term, update
from linmod.inference.checks.checked_predictors import CheckedPredictor
from linmod.inference.influence import Influence
from linmod.inference.predictors.summaries import columns_in

if TYPE_CHECKING:
    from linmod.model import Model


@dataclass(frozen=True, slots=True)
class Remedy:
    """A call of `update` that a check advises. `str` gives the call as it would be typed.

    Examples:
        >>> print(model.check()["equal_variance"].remedy)
        model.update("sqrt(.) ~ .")
    """

    formula: str | None = None
    options: tuple[tuple[str, str | tuple[str, ...] | None], ...] = ()
    keep_below: tuple[Literal["rstudent", "cooks_distance"], float] | None = None
    """The measure, and its limit, of the rows that stay in the fit."""

    def apply(self, model: Model) -> Model:
        """Make the call.

        Args:
            model: The model that was checked.

        Returns:
            The changed model.

        Examples:
            >>> model.check()["equal_variance"].remedy.apply(model).formula
            'sqrt(abundance) ~ WatrCont + Topo'
        """
        return model.update(self.formula, **_options(self, lambda measure: getattr(model, measure)()))

    def __str__(self) -> str:
        arguments = [json.dumps(self.formula, ensure_ascii=False)] if self.formula else []
        arguments += (f"{name}={value and json.dumps(value, ensure_ascii=False)}" for name, value in self.options)
        if self.keep_below:
            measure, limit = self.keep_below
            values = "abs(model.rstudent())" if measure == "rstudent" else f"model.{measure}()"
            arguments.append(f"subset={values} < {limit:g}")
        return f"model.update({', '.join(arguments)})"


def _options(remedy: Remedy, measured: Callable[[str], Floats]) -> dict[str, Any]:
    options: dict[str, Any] = {name: list(each) if isinstance(each, tuple) else each for name, each in remedy.options}
    if remedy.keep_below:
        measure, limit = remedy.keep_below
        options["subset"] = np.abs(measured(measure)) < limit
    return options


def refitted(fit: Fit, remedy: Remedy) -> Fit | None:
    """The fit that the remedy gives, or None if the call would fail."""

    def measured(measure: str) -> Floats:
        return fit.rows("check()").collect(lambda rows: getattr(Influence(rows), measure)())

    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", LinmodWarning)
            formula = update(fit.terms, remedy.formula or ". ~ .")
            return fit_model(formula, fit.data("check()")[0], fit.options.with_changes(_options(remedy, measured)))
    except LinmodError:
        return None


def adding(terms: Iterable[str]) -> Remedy:
    return Remedy(f". ~ . + {' + '.join(terms)}")


def dropping(terms: Iterable[Term]) -> Remedy:
    return Remedy(f". ~ . - {' - '.join(term.label for term in terms)}")


def replacing(fit: Fit, forms: Mapping[CheckedPredictor, str], response: str = ".") -> Remedy:
    """Write each predictor in a new form in every term that has it. A product such as `I(x * z)` stays."""
    variables = fit.specification.variables
    new_labels = {
        index: form
        for predictor, form in forms.items()
        for index in predictor.variables
        if predictor.columns.issuperset(columns_in(variables[index].node, fit.schema))
    }
    changed = [term for term in fit.terms.terms if new_labels.keys() & term.variables]
    labels = [new_labels.get(index, variable.label) for index, variable in enumerate(variables)]
    added = dict.fromkeys([*forms.values(), *(":".join(labels[i] for i in term.variables) for term in changed)])
    return Remedy(f"{response} ~ {' - '.join(['.', *(term.label for term in changed)])} + {' + '.join(added)}")


def leaving_out(measure: Literal["rstudent", "cooks_distance"], limit: float) -> Remedy:
    """The limit is cut to three digits, downwards so that the rows beyond it still go."""
    unit = 10.0 ** (math.floor(math.log10(limit)) - 2)
    return Remedy(keep_below=(measure, float(f"{math.floor(limit / unit + 1e-9) * unit:.3g}")))


def other_scales(fit: Fit, low: float, high: float) -> list[str]:
    """The transformations that pull in the upper tail of a response with this range, and are defined on all of it."""
    if not isinstance(fit.terms.response.node, Name) or fit.specification.offsets or low < 0 or (low, high) == (0, 1):
        return []
    return ["log(.)", "sqrt(.)"] if low > 0 else ["sqrt(.)"]
