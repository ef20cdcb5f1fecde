"""Models that between them use every part of the saved format, and all that a saved model can say."""

import datetime
import warnings

import numpy as np
import polars as pl

from linmod import LinmodError, lm


def table(rows=90, seed=0):
    random = np.random.default_rng(seed)
    x, z = random.normal(size=(2, rows))
    return pl.DataFrame(
        {
            "y": 20 + x - z + random.normal(size=rows),
            "x": x,
            "z": z,
            "twice": 2 * x,
            "w": random.uniform(0.5, 2, rows),
            "t": 1.7e9 + random.uniform(0, 100, rows),
            "huge": 1e200 * z,
            "gappy": np.where(np.arange(rows) % 7, z, np.nan),
            "single": x.astype(np.float32),
            "k": np.arange(rows) % 5,
            "g": random.choice(["a", "b", "é<"], rows),
            "h": pl.Series(random.choice(["low", "high"], rows), dtype=pl.Enum(["low", "high"])),
            "yes": z > 0,
            "day": [datetime.date(2024, 1, 1) + datetime.timedelta(row % 366) for row in range(rows)],
            "many": [f"m{row % 130}" for row in range(rows)],
        }
    )


CASES = {
    "plain": ("y ~ x + z", {}),
    "dot": ("Y ~ . - many - twice - single - huge - gappy", {}),
    "intercept only": ("y ~ 1", {}),
    "empty": ("y ~ 0", {}),
    "no intercept": ("y ~ 0 + g + g:x", {}),
    "interactions": ("y ~ x * g * h", {"baseline": {"g": "b"}}),
    "out of order": ("y ~ I(x^2) + x + poly(z, 3, raw = TRUE)", {}),
    "learnt": ("log(y) ~ poly(x, 2) + ns(z, 3) + bs(w, df = 4) + scale(t) + cut(k, 2)", {}),
    "contrasts": ("y ~ g * x + factor(k) + h", {"contrasts": {"g": "sum", "k": "helmert", "h": [0.5, -0.5]}}),
    "ordered": ("y ~ k + g + yes", {"ordered": {"k": [4, 3, 2, 1, 0]}, "levels": {"g": ["é<", "b", "a"]}}),
    "row options": ("y ~ gappy + offset(x)", {"weights": "w * (k > 0)", "subset": "x > min(x)", "offset": "z / 2"}),
    "aliased": ("y ~ x + twice + g + z:g + z", {}),
    "shifted by an aliased column": ("y ~ x + twice * z", {}),
    "far from zero": ("y ~ t * g + I(t^2)", {}),
    "doubled": ("y ~ poly(w, 7, raw = TRUE)", {}),
    "doubled and robust": ("y ~ poly(w, 7, raw = TRUE) + g", {"se": "HC1"}),
    "scaled": ("y ~ huge * x", {}),
    "kinds": ("yes ~ day + single + I(day > '2024-02-01')", {}),
    "robust": ("y ~ x * g", {"se": "HC3", "weights": "w"}),
    "few clusters": ("y ~ x * z + h", {"cluster": "g"}),
    "few rows": ("y ~ x + z", {"subset": "k == 1 & day < '2024-02-01'"}),
    "no residual degrees of freedom": ("y ~ x", {"subset": "day < '2024-01-03'"}),
    "perfect": ("twice ~ x", {}),
    "response on both sides": ("y ~ y * g", {}),
    "wide": ("y ~ many + x * z", {"tol": 1e-9}),
}


def fitted(name):
    formula, options = CASES[name]
    with warnings.catch_warnings(action="ignore"):
        return lm(formula, table(400 if name == "wide" else 90), **options)


def statements(model):
    """Everything that needs no rows, as text with every digit. A refusal is a statement too."""
    new = table(40, seed=1)
    questions = [
        lambda: model,
        model.summary,
        lambda: model.summary().residuals.tolist(),
        lambda: model.tidy(0.9),
        model.glance,
        model.vcov,
        model.drop1,
        *(lambda kind=kind: model.anova(kind) for kind in (1, 2, 3)),
        lambda: model.predict(new).tolist(),
        lambda: model.predict(new.row(0, named=True), "confidence"),
        lambda: model.predict(new, "confidence"),
        lambda: model.predict(new, "prediction", 0.8),
    ]
    answers = []
    for question in questions:
        try:
            with warnings.catch_warnings(action="ignore"):
                answer = question()
        except LinmodError as error:
            answer = str(error).split("\n")[0]
        answers.append(f"{answer}\n{answer.rows() if hasattr(answer, 'rows') else ''}")
    return answers
