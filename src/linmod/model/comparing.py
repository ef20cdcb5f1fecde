"""The functions that take several models."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from linmod.data.labels import as_level
from linmod.errors import LinmodError
from linmod.fit import Fit
from linmod.model.fitted_model import Model
from linmod.printing import Table

if TYPE_CHECKING:
    from linmod.inference.comparison.chosen_coefficients import Patterns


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
        A row per model: `model df_residual adj_r_squared aic aicc bic akaike_weight`, then its coefficients. It prints,
            and goes into documents, with the models across.

    Examples:
        >>> small = lm("abundance ~ WatrCont", "mites.csv")
        >>> linmod.compare(small, model, names=["small", "large"])["aic"].round(2)
        array([553.8 , 539.97])
    """
    from linmod.inference.comparison.criteria import side_by_side

    return side_by_side(_fits(models), names)


def regression_table(
    *models: Model | Sequence[Model] | Mapping[Any, Model],
    names: Sequence[str] | None = None,
    keep: Patterns | None = None,
    drop: Patterns | None = None,
    rename: Mapping[str, str] | None = None,
    stars: bool | Sequence[float] = True,
    digits: int | None = None,
    statistics: str | Iterable[str] | None = None,
    intervals: bool | float = False,
    title: str = "",
) -> Table:
    """Make a paper's table of regressions, with a column for each. They may differ in rows, response and errors.

    Args:
        *models: Models, lists of them, or dicts such as those of `lm_by` and `lm_many`, whose keys name the columns.
        names: A name for each model. By default, they are numbered.
        keep: The coefficients to show, in order. Each entry is a coefficient, a term of a formula, a name with `*` for
            any text, or a compiled regular expression.
        drop: The coefficients to leave out, given likewise.
        rename: New names for coefficients, responses and absorbed effects. An interaction takes those of its parts.
        stars: The p-values below which an estimate gains each star. True is 0.05, 0.01 and 0.001, and False is none.
        digits: The decimals. By default 3, or enough for two digits of the standard error. No error is rounded to 0.
        statistics: The rows below the coefficients, from `nobs r_squared adj_r_squared within_r_squared sigma
            f_statistic f_p_value df_residual log_lik deviance aic aicc bic`. By default, N and R², and with absorbed
            effects the R² within them.
        intervals: Whether to show 95% intervals in place of standard errors, or another coverage, such as 0.9.
        title: A line above the table.

    Returns:
        A row for each coefficient shown of each model: `model`, the columns of `tidy`, `response`, the statistics and
            how the model was fitted. It prints, and goes into documents, with the models across.

    Examples:
        >>> small = lm("abundance ~ WatrCont", "mites.csv")
        >>> table = linmod.regression_table(small, model, keep="Topo")
        >>> round(table[("Model 2", "TopoHummock"), "estimate"], 3)
        -12.429
    """
    from linmod.inference.comparison import regression_table as tabulating

    named = [pair for each in models for pair in _named(each)]
    if not named or not all(isinstance(model, Model) for _, model in named):
        raise LinmodError("Give fitted models, or a list or dict of them: regression_table(small, large).")
    if names is None and any(name is not None for name, _ in named):
        names = [f"Model {number}" if name is None else name for number, (name, _) in enumerate(named, 1)]
    return tabulating.regression_table(
        [model._fit for _, model in named],
        names,
        keep=keep,
        drop=drop,
        rename=rename,
        stars=stars,
        digits=digits,
        statistics=statistics,
        intervals=intervals,
        title=title,
    )


def _named(models: Any) -> list[tuple[str | None, Any]]:
    """The models in one argument, each with its key if it has one."""
    if not isinstance(models, Mapping):
        return [(None, model) for model in (models if isinstance(models, list | tuple) else [models])]
    keys = (key if isinstance(key, tuple) else [key] for key in models)
    names = (", ".join("NA" if part is None else as_level(part) for part in key) for key in keys)
    return list(zip(names, models.values(), strict=True))


def _fits(models: Sequence[Model]) -> list[Fit]:
    if not models or not all(isinstance(model, Model) for model in models):
        raise LinmodError("Give fitted models, each as an argument of its own: anova(small, large).")
    return [model._fit for model in models]
