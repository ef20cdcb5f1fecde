"""What to tell someone who wrote Python, patsy, SQL or a word processor's punctuation in a formula."""

import unicodedata

_BACKTICKS = "If it is part of a column's name, put the name in backticks: `body mass (g)`."
_MIXED_MODELS = "linmod does not fit mixed models, so it has no random effects such as (1 | group)."

# A fixed effect for the group would test a treatment of whole groups against the wrong error, or not at all.
_GROUPED_ROWS = (
    "For a predictor that varies only between groups, fit the groups' means, or use the cluster option if there are "
    "many groups. Only a predictor that varies within groups can be tested with y ~ x + group, and only if its effect "
    "is the same in every group."
)

MIXED_MODEL = f"{_MIXED_MODELS} {_GROUPED_ROWS} For a logical 'or', write I(a | b)."
SECOND_TILDE = (
    "A formula has one ~, between the response and the predictors. linmod does not fit instrumental variables, "
    "and two stages fitted by hand have the wrong standard errors."
)

_STRAY = {
    **dict.fromkeys("\"'", "This string is never closed: add the closing quote."),
    **dict.fromkeys("“”„‘’‚«»", 'This is a curly quote. Use straight ones: "text" for text, `name` for a column.'),
    **dict.fromkeys("−–—‐‑", f"This is a typographic dash. To subtract, type a plain -. {_BACKTICKS}"),
    **dict.fromkeys("∼˜～", "This only looks like a tilde. Type a plain ~."),
    **dict.fromkeys("×·", f"To multiply or cross, write *. {_BACKTICKS}"),
    **dict.fromkeys("²³", f"For a power, write I(x^2). {_BACKTICKS}"),
    **dict.fromkeys(
        "[]",
        "Square brackets are not supported. Name a column by itself, choose rows with the subset option, "
        f"and list values as c(1, 2). linmod does not fit instruments such as [x ~ z]. {_BACKTICKS}",
    ),
    **dict.fromkeys("{}", "Braces are not supported. For arithmetic in a formula, write I(a + b)."),
    "`": "This name is never closed: add the closing backtick.",
    "$": f"Name the column by itself: x, not df$x. {_BACKTICKS}",
    "%": f"A single % is not an operator. The remainder is a %% b. {_BACKTICKS}",
    "&&": "Write & for 'and': it compares row by row.",
    "||": f"Write | for 'or': it compares row by row. {_MIXED_MODELS}",
    "::": "Leave out the package: write ns(x, 3), not splines::ns(x, 3).",
    "//": "Integer division is a %/% b.",
    **dict.fromkeys(("<>", "≠"), "Write != for 'not equal'."),
    "≤": "Write <= for 'at most'.",
    "≥": "Write >= for 'at least'.",
}

_MISPLACED = {
    "=": "Unexpected =. To compare, write ==. Between the response and the predictors, write ~.",
    ",": "Unexpected comma. Join predictors with +, list values as c(1, 2), and write decimals with a point.",
    ")": "This parenthesis closes nothing. Remove it, or add the opening one.",
    "and": "Write & for 'and' in a condition, and + between predictors.",
    "or": "Write | for 'or'.",
    "not": "Write ! for 'not': !(x %in% c(1, 2)).",
    "in": "Write %in% for 'in': x %in% c(1, 2).",
    "is": "To compare, write ==. To find missing values, write is.na(x).",
    "if": "For a choice between two values, write ifelse(condition, yes, no).",
}

FOREIGN_WORDS = {
    "True": "Write TRUE. For a column of this name, write `True` in backticks.",
    "False": "Write FALSE. For a column of this name, write `False` in backticks.",
    "NULL": "NULL is not supported: leave it out. A missing value is NA.",
}

BARE_C = "C(x) is patsy's spelling. Write factor(x), or name its contrasts: C(x, contr.sum)."
_FOREIGN_FUNCTIONS = {
    "Q": "Q() is patsy's spelling. Put the column's name in backticks: `body mass`.",
    "Error": f"linmod does not fit Error() strata, and leaving them out would give wrong tests. {_GROUPED_ROWS}",
    "Surv": "linmod does not fit survival models, and least squares is biased if some times are censored.",
    "not": _MISPLACED["not"],
    "if": _MISPLACED["if"],
}
_PYTHON_MODULES = ("np", "numpy", "math")
R_SPELLINGS = {
    "power": "I(x^2)",
    "pow": "I(x^2)",
    "square": "I(x^2)",
    "where": "ifelse(condition, yes, no)",
    "minimum": "pmin(a, b)",
    "maximum": "pmax(a, b)",
    "ceil": "ceiling(x)",
    "std": "sd(x)",
    "isnan": "is.na(x)",
    "absolute": "abs(x)",
    "fabs": "abs(x)",
}


def stray(written: str) -> str:
    """The message for characters that do not form a token."""
    if written in _STRAY:
        return _STRAY[written]
    shown = written if written.isprintable() else f"U+{ord(written):04X} {unicodedata.name(written, '')}".rstrip()
    return f"Unexpected character {shown}. {_BACKTICKS}"


def unknown_operator(written: str) -> str:
    return f"There is no operator {written}. Those between percent signs are %in%, %% and %/%. {_BACKTICKS}"


def misplaced(written: str) -> str | None:
    """The message for a word or sign that has a known meaning elsewhere, if this is one."""
    return _MISPLACED.get(written.lower())


def foreign_function(name: str) -> str | None:
    """The message for a function of patsy or NumPy, if this is one."""
    module, _, function = name.partition(".")
    if function and module in _PYTHON_MODULES:
        return f"{name}() is Python, and formulas are R. Write {R_SPELLINGS.get(function, f'{function}(x)')}."
    return _FOREIGN_FUNCTIONS.get(name)
