"""The arguments of `lm` other than the formula and the data.

A new option is a key of `FitOptions`, a field of `Options` that names its check, and a line in `lm`'s docstring.
For the command line, it is also a flag in `cli/flags.py`.
"""

from __future__ import annotations

import copy
import functools
import inspect
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, field, fields
from numbers import Integral, Real
from typing import Any, Literal, TypeAlias, TypedDict, TypeVar, get_args

import numpy as np
from numpy.typing import ArrayLike

from linmod.data.adapters.libraries import origin
from linmod.errors import LinmodError
from linmod.functions import label_of
from linmod.functions.environment import EMPTY, Environment

ROW_OPTIONS = ("weights", "offset", "subset", "frequency")
_EXAMPLES = {"weights": "1 / variance", "offset": "log(area)", "subset": "x > 0", "frequency": "count"}
StandardErrors: TypeAlias = Literal["classical", "HC0", "HC1", "HC2", "HC3", "HAC"]
STANDARD_ERRORS: tuple[str, ...] = get_args(StandardErrors)
_MOST_CLUSTERINGS = 4  # each further one doubles the work
_TEXT_OR_NONE = frozenset({str, type(None)})
CONTRASTS = ("treatment", "sum", "helmert", "poly")
# Other libraries' options, which ask for models that least squares cannot stand in for.
_OTHER_MODELS = {
    **dict.fromkeys(
        ("family", "link"),
        "generalised linear models. Only the gaussian family with the identity link is the same as lm. For logistic "
        "or Poisson regression, use statsmodels' glm.",
    ),
    **dict.fromkeys(
        ("random", "re_formula", "groups"),
        "random effects, and leaving them out would give wrong tests. Use statsmodels' mixedlm, or cluster= if "
        "there are many groups.",
    ),
    **dict.fromkeys(
        ("instruments", "instrument", "iv"),
        "instrumental variables, and two stages fitted by hand have the wrong standard errors. Use pyfixest.",
    ),
}

Levels: TypeAlias = tuple[tuple[str, tuple[str, ...]], ...]
ContrastMatrix: TypeAlias = tuple[tuple[float, ...], ...]
Contrast: TypeAlias = str | ContrastMatrix
Function = TypeVar("Function", bound=Callable[..., object])


class FitOptions(TypedDict, total=False):
    """The options as `lm`, `update`, `lm_by` and `lm_many` take them. `lm` documents them."""

    weights: str | ArrayLike | None
    frequency: str | ArrayLike | None
    subset: str | ArrayLike | None
    offset: str | ArrayLike | None
    levels: Mapping[str, Iterable[Any]] | None
    ordered: Mapping[str, Iterable[Any]] | None
    baseline: Mapping[str, Any] | None
    contrasts: Mapping[str, str | ArrayLike | Mapping[str, Any]] | None
    se: StandardErrors | None
    cluster: str | Sequence[str] | None
    time: str | None
    lags: int | None
    tol: float | None
    env: Mapping[str, Any] | None


def spells_out_options(function: Function) -> Function:
    """Make `help` and a notebook's completion show each of `FitOptions` in place of the function's `**options`."""
    signature = inspect.signature(function)
    *leading, _ = signature.parameters.values()
    options = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=hint.__forward_arg__)
        for name, hint in FitOptions.__annotations__.items()
    ]
    vars(function)["__signature__"] = signature.replace(parameters=[*leading, *options])
    return function


class UnknownOptionError(LinmodError, TypeError):
    """A misspelt option. It is a `TypeError` too, as any unexpected keyword is in Python."""


@dataclass(frozen=True)
class NamedContrasts:
    """A contrast matrix whose columns name the coefficients."""

    names: tuple[str, ...]
    rows: ContrastMatrix
    levels: tuple[str, ...] = ()  # of the rows, if they were labelled

    def as_dict(self) -> dict[str, Any]:
        """As `lm` takes it."""
        columns = zip(self.names, zip(*self.rows, strict=True), strict=True)
        return {
            name: dict(zip(self.levels, each, strict=True)) if self.levels else list(each) for name, each in columns
        }


def array_column(option: str) -> str:
    """The name of the column that holds an option given as an array."""
    return f"({option})"


def _array(name: str, value: Any) -> Any:
    """A copy, so that the caller's later changes reach neither the model nor its updates."""
    if isinstance(value, Iterator):
        return list(value)
    if isinstance(value, Mapping | Set) or not hasattr(value, "__len__") or getattr(value, "ndim", 1) == 0:
        raise LinmodError(
            f"{name} takes an expression as text, such as {name}={_EXAMPLES[name]!r}, "
            f"or an array with a value for each row, not {type(value).__name__}."
        )
    return copy.copy(value)


def _by_column(name: str, value: Any, example: str) -> Iterable[tuple[str, Any]]:
    if not isinstance(value, Mapping) or not all(isinstance(key, str) for key in value):
        raise LinmodError(f"{name} takes a dict by column name, such as {name}={{'dose': {example}}}.")
    return value.items()


def _levels(name: str, value: Any) -> Levels:
    checked = []
    for column, levels in _by_column(name, value, "['low', 'high']"):
        if isinstance(levels, str | set) or not isinstance(levels, Iterable):
            raise LinmodError(f"{name} needs a list of the levels of '{column}', in order.")
        labels = tuple(map(label_of, levels))
        if len(set(labels)) < len(labels):
            raise LinmodError(f"{name} lists a level of '{column}' twice. Give each once.")
        checked.append((column, labels))
    return tuple(checked)


def _baseline(name: str, value: Any) -> tuple[tuple[str, str], ...]:
    return tuple((column, label_of(level)) for column, level in _by_column(name, value, "'low'"))


def _contrasts(name: str, value: Any) -> tuple[tuple[str, Contrast | NamedContrasts], ...]:
    return tuple((column, _contrast(column, given)) for column, given in _by_column(name, value, "'sum'"))


def _contrast(column: str, given: Any) -> Contrast | NamedContrasts:
    if isinstance(given, str) and (scheme := given.removeprefix("contr.")) in CONTRASTS:
        return scheme
    if origin(type(given)) == ("pandas", "DataFrame"):
        if not given.columns.is_unique:
            raise LinmodError(f"Two contrasts of '{column}' have the same name. Give each its own.")
        given = given.to_dict("list" if given.index.tolist() == list(range(len(given))) else "dict")
    elif origin(type(given)) == ("polars", "DataFrame"):
        given = given.to_dict(as_series=False)
    return _named_contrasts(column, given) if isinstance(given, Mapping) else _matrix(column, given)


def _named_contrasts(column: str, given: Mapping[Any, Any]) -> NamedContrasts:
    """Each name has a weight for each level: in the levels' order, or by level."""
    columns, first = list(given.values()), next(iter(given.values()), None)
    levels = list(first) if isinstance(first, Mapping) else []
    if levels and all(isinstance(each, Mapping) and each.keys() == set(levels) for each in columns):
        columns = [[each[level] for level in levels] for each in columns]
    rows, names = tuple(zip(*_matrix(column, columns), strict=True)), tuple(map(label_of, given))
    if names == tuple(map(str, range(len(names)))):  # pandas numbers unnamed columns from 0, and R from 1
        names = tuple(str(number + 1) for number in range(len(names)))
    return NamedContrasts(names, rows, tuple(map(label_of, levels)))


def _matrix(column: str, given: Any) -> ContrastMatrix:
    try:
        matrix = np.array(given, np.float64)
    except (TypeError, ValueError):
        matrix = np.empty(0)
    if matrix.ndim not in (1, 2) or not matrix.size or not np.isfinite(matrix).all():
        raise LinmodError(
            f"The contrasts of '{column}' must be one of {', '.join(CONTRASTS)}, a matrix with a row per level, "
            "or a dict from each contrast's name to its weights."
        )
    return tuple(map(tuple, matrix.reshape(len(matrix), -1).tolist()))


def _se(name: str, value: Any) -> str:
    for known in STANDARD_ERRORS:
        if isinstance(value, str) and value.lower() == known.lower():
            return known
    raise LinmodError(f"se must be one of {', '.join(STANDARD_ERRORS)}, not {value!r}. For clusters, use cluster=.")


def _cluster(name: str, value: Any) -> str | tuple[str, ...]:
    columns = tuple(value) if isinstance(value, list | tuple) else (value,)
    if not 0 < len(columns) <= _MOST_CLUSTERINGS or not all(isinstance(each, str) and each for each in columns):
        raise LinmodError(
            f"cluster takes the name of one column, or a list of up to {_MOST_CLUSTERINGS}: "
            "cluster='site', or cluster=['worker', 'year']."
        )
    if len(set(columns)) < len(columns):
        raise LinmodError("cluster lists a column twice. Give each once.")
    return columns if len(columns) > 1 else str(columns[0])


def _time(name: str, value: Any) -> str:
    if not isinstance(value, str) or not value:
        raise LinmodError("time takes the name of one column, such as time='date'.")
    return value


def _lags(name: str, value: Any) -> int:
    if not isinstance(value, Integral) or isinstance(value, bool) or value < 0:
        raise LinmodError(f"lags must be a whole number from 0 up, not {value!r}.")
    return int(value)


def _tol(name: str, value: Any) -> float:
    if not isinstance(value, Real) or not 0 <= float(value) < 1:
        raise LinmodError(f"tol must be a number from 0 up to 1, such as the default 1e-7, not {value!r}.")
    return float(value)


@dataclass(frozen=True)
class Options:
    """`FitOptions` once checked, in a form that can be hashed.

    Where a row option was an array, it is the name of the column that holds it.
    """

    weights: str | None = None
    offset: str | None = None
    subset: str | None = None
    frequency: str | None = None
    levels: Levels = field(default=(), metadata={"check": _levels})
    ordered: Levels = field(default=(), metadata={"check": _levels})
    baseline: tuple[tuple[str, str], ...] = field(default=(), metadata={"check": _baseline})
    contrasts: tuple[tuple[str, Contrast | NamedContrasts], ...] = field(default=(), metadata={"check": _contrasts})
    se: str = field(default="classical", metadata={"check": _se})
    cluster: str | tuple[str, ...] | None = field(default=None, metadata={"check": _cluster})
    time: str | None = field(default=None, metadata={"check": _time})
    lags: int | None = field(default=None, metadata={"check": _lags})
    tol: float = field(default=1e-7, metadata={"check": _tol})
    env: Environment | None = None
    arrays: Mapping[str, Any] = field(default_factory=dict, compare=False)

    @property
    def clusters(self) -> tuple[str, ...]:
        """The columns that the errors are clustered by."""
        return (self.cluster,) if isinstance(self.cluster, str) else self.cluster or ()

    def with_changes(self, changes: Mapping[str, Any]) -> Options:
        """These options with some given anew, as `lm` takes them. None restores a default."""
        if not changes:
            return self
        values = vars(self).copy()
        arrays = values["arrays"] = dict(self.arrays)
        for name, value in changes.items():
            if name in _OTHER_MODELS:
                raise UnknownOptionError(f"There is no option '{name}', for linmod does not fit {_OTHER_MODELS[name]}")
            if name not in FitOptions.__annotations__:
                raise UnknownOptionError(
                    f"There is no option '{name}'. The options are {', '.join([*ROW_OPTIONS, *_CHECKS, 'env'])}."
                )
            arrays.pop(array_column(name), None)
            if value is None:
                values[name] = getattr(DEFAULTS, name)
            elif name == "env":  # It adds to the old one, which the terms that stay still need.
                values[name] = (self.env or EMPTY).extended(value)
            elif name in _CHECKS:
                values[name] = _CHECKS[name](name, value)
            elif isinstance(value, str):
                values[name] = value
            else:
                arrays[array_column(name)] = _array(name, value)
                values[name] = f"`{array_column(name)}`"
        for name, other in (("levels", "ordered"), ("ordered", "levels")):
            if values[other] and other not in changes:  # A column newly in `levels` leaves `ordered`, and the reverse.
                values[other] = tuple(pair for pair in values[other] if pair[0] not in dict(values[name]))
        if self.se == "HAC" and values["se"] != "HAC":  # Its settings go with it.
            values |= {name: None for name in ("time", "lags") if name not in changes}
        options = Options(**values)
        if options.se != "HAC" and (options.time or options.lags is not None):
            raise LinmodError("time and lags are settings of Newey-West errors. Add se='HAC', or drop them.")
        if options.cluster and options.se not in ("classical", "HC1"):
            raise LinmodError(
                f"Clustered errors are always CR1, so se='{options.se}' cannot go with cluster. Drop one."
            )
        if options.ordered and (both := dict(options.levels).keys() & dict(options.ordered).keys()):
            raise LinmodError(f"'{min(both)}' is in both levels and ordered. Keep it in one.")
        return options


DEFAULTS = Options()
_CHECKS = {option.name: option.metadata["check"] for option in fields(Options) if option.metadata}


def check_options(given: Mapping[str, Any]) -> Options:
    """The options as `lm` takes them. Text cannot change, so options that are all text are checked only once."""
    if given and _TEXT_OR_NONE.issuperset(map(type, given.values())):
        return _checked_text(*given.items())
    return DEFAULTS.with_changes(given)


@functools.lru_cache(maxsize=256)
def _checked_text(*given: tuple[str, str | None]) -> Options:
    return DEFAULTS.with_changes(dict(given))
