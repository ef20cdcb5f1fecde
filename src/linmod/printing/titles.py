"""What a document calls the columns that programs know by broom's names."""

from __future__ import annotations

from functools import lru_cache

from linmod.printing.layouts import AnovaLayout, matrix_layout
from linmod.printing.table_data import TableData

TITLES = {
    "term": "Term",
    "model": "Model",
    "response": "Response",
    "contrast": "Contrast",
    "estimate": "Estimate",
    "std_error": "Std. error",
    "statistic": "Statistic",
    "p_value": "p",
    "conf_low": "Lower CI",
    "conf_high": "Upper CI",
    "letters": "Letters",
    "df": "DF",
    "df_residual": "Residual DF",
    "sumsq": "Sum of squares",
    "meansq": "Mean square",
    "rss": "RSS",
    "partial_eta_squared": "Partial η²",
    "nobs": "N",
    "r_squared": "R²",
    "adj_r_squared": "Adjusted R²",
    "within_r_squared": "Within R²",
    "sigma": "Residual SE",
    "log_lik": "Log-likelihood",
    "deviance": "Deviance",
    "aic": "AIC",
    "aicc": "AICc",
    "bic": "BIC",
    "akaike_weight": "Akaike weight",
    "rmse": "RMSE",
    "mae": "MAE",
    "gvif": "GVIF",
    "gvif_adjusted": "Adjusted GVIF",
    "fit": "Fit",
    "lwr": "Lower",
    "upr": "Upper",
    "se_fit": "Std. error of fit",
    "dffits": "DFFITS",
    "covratio": "COVRATIO",
    "cooksd": "Cook's D",
    "hat": "Leverage",
    **{name: name.title() for name in ("step", "level", "value", "influential", "flags")},
    **{name: name.title() for name in ("name", "method", "passed", "verdict", "advice")},
}


def interval_titles(level: float) -> dict[str, str]:
    """The titles of an interval's ends, which state its coverage."""
    return _interval_titles(float(level)).copy()


@lru_cache(maxsize=16)
def _interval_titles(level: float) -> dict[str, str]:
    percent = f"{100 * level:.10g}%"
    return {"conf_low": f"Lower {percent}", "conf_high": f"Upper {percent}"}


def column_titles(table: TableData) -> dict[str, str]:
    """A title for each column. The table's own `titles` come first, and a name that has none stands for itself."""
    usual = TITLES | {"statistic": _statistic_title(table)}
    if isinstance(table.layout, AnovaLayout):
        printed = dict(table.layout.headers)
        usual = printed | usual | {"aic": printed.get("aic", "AIC")}  # that column may hold BIC
    elif table.layout is matrix_layout:  # its columns are named by the user's variables
        usual = {name: title for name, title in usual.items() if name == table.labels}
    return {name: table.titles.get(name, usual.get(name, name)) for name in table}


def _statistic_title(table: TableData) -> str:
    if isinstance(table.layout, AnovaLayout):
        return dict(table.layout.headers).get("statistic", "F").removesuffix(" value")
    if "p_value" not in table:
        return "Statistic"
    return "t" if "std_error" in table else "F" if "df" in table else "Statistic"
