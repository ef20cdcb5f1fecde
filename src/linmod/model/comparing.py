"""The functions that take several models."""

from __future__ import annotations

from collections.abc import Sequence

from linmod.errors import LinmodError
from linmod.fit import Fit
from linmod.model.fitted_model import Model
from linmod.printing import Table


def anova(*models: Model) -> Table:
    """Compare nested models, by F tests.

    Args:
        *models: Models of the same response and rows. Each is tested against the one before it.

    Returns:
        A row per model: `df_residual rss df sumsq statistic p_value`. For one model, its own `anova()`.

    Examples:
        >>> small = lm("abundance ~ WatrCont", "mites.csv")
        >>> linmod.anova(small, model)["statistic"].round(3)
        array([   nan, 17.006])
    """
    from linmod.inference.comparison.nested_models import compare_nested

    fits = _fits(models)
    return models[0].anova() if len(fits) == 1 else compare_nested(fits)


def compare(*models: Model, names: Sequence[str] | None = None) -> Table:
    """Set models side by side.

    Args:
        *models: Models of the same response and rows.
        names: A name for each model. By default, they are numbered.

    Returns:
        A row per model: `model df_residual adj_r_squared aic aicc bic akaike_weight`, then its coefficients. It prints
            with the models across.

    Examples:
        >>> small = lm("abundance ~ WatrCont", "mites.csv")
        >>> linmod.compare(small, model, names=["small", "large"])["aic"].round(2)
        array([553.8 , 539.97])
    """
    from linmod.inference.comparison.criteria import side_by_side

    return side_by_side(_fits(models), names)


def _fits(models: Sequence[Model]) -> list[Fit]:
    if not models or not all(isinstance(model, Model) for model in models):
        raise LinmodError("Give fitted models, each as an argument of its own: anova(small, large).")
    return [model._fit for model in models]
