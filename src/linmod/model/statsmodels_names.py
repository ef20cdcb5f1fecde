"""What to tell someone who asks a `Model` for one of statsmodels' attributes."""

_SPELLINGS = {
    "fit": "lm() fits at once, so leave out .fit(). For robust errors, give it se='HC3' or cluster='column'.",
    "model": "Use model.formula or model.model_matrix().",
    "get_robustcov_results": "Use model.update(se='HC3') or model.update(cluster='column').",
} | {
    name: f"Use {spelling}."
    for names, spelling in {
        "params": "model.coef()",
        "bse": "model.tidy()['std_error']",
        "tvalues": "model.tidy()['statistic']",
        "pvalues": "model.tidy()['p_value']",
        "conf_int": "model.confint(level=0.95)",
        "cov_params": "model.vcov()",
        "rsquared": "model.summary().r_squared",
        "rsquared_adj": "model.summary().adj_r_squared",
        "fvalue": "model.glance()[0, 'statistic']",
        "f_pvalue": "model.glance()[0, 'p_value']",
        "df_model": "model.glance()[0, 'df']",
        "df_resid": "model.glance()[0, 'df_residual']",
        "llf": "model.glance()[0, 'log_lik']",
        "aic": "model.glance()[0, 'aic']",
        "bic": "model.glance()[0, 'bic']",
        "ssr": "model.glance()[0, 'deviance']",
        "scale mse_resid": "model.summary().sigma ** 2",
        "resid": "model.residuals()",
        "fittedvalues": "model.fitted()",
        "get_prediction": "model.predict(interval='confidence')",
        "get_influence outlier_test": "model.augment()",
        "summary2": "model.summary()",
        "t_test f_test wald_test": "model.test('x = 0')",
        "wald_test_terms": "model.anova(type=3)",
        "t_test_pairwise": "model.pairs('factor')",
        "compare_f_test": "linmod.anova(smaller, model)",
        **{f"HC{kind}_se": f"model.update(se='HC{kind}').tidy()['std_error']" for kind in range(4)},
    }.items()
    for name in names.split()
}


def missing_attribute(model: object, name: str) -> AttributeError:
    message = f"'{type(model).__name__}' object has no attribute {name!r}"
    if name not in _SPELLINGS:
        return AttributeError(message, name=name, obj=model)
    # Without the object, Python adds no guess of its own.
    return AttributeError(f"{message}, which is statsmodels' name. {_SPELLINGS[name]}", name=name, obj=None)
