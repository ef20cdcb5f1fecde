"""What `lm_by` and `lm_many` return."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from types import MappingProxyType
from typing import Any, NamedTuple

import numpy as np

from linmod.arrays import Floats, Integers
from linmod.data.labels import as_level
from linmod.errors import LinmodError, escape_controls, shortened, warn
from linmod.fit import Fit
from linmod.groups.estimates import Estimates
from linmod.groups.keys import with_labels
from linmod.groups.sharing import Outcome
from linmod.inference.adjustment import adjusted_p_values, adjustment_named, adjustment_note
from linmod.inference.coefficients import standard_errors, t_columns
from linmod.inference.manova import ManovaTest
from linmod.inference.summary import glance
from linmod.model import Model
from linmod.printing import Table, interval_titles, preformatted_html
from linmod.printing.phrases import counted
from linmod.printing.table_data import UnknownNameError

_MOST_SHOWN = 6


class _Coefficients(NamedTuple):
    """Rows of `tidy`, each with the number of its model."""

    numbers: Integers
    terms: Any
    estimates: Floats
    errors: Floats
    df: Integers


class Models(Mapping[Any, Model]):
    """Fitted models by group or by response, in order. With several grouping columns, a key is a tuple.

    Examples:
        >>> models = linmod.lm_by("abundance ~ WatrCont", "mites.csv", by="Topo")
        >>> models
        2 models by Topo: Blanket, Hummock
        >>> models["Blanket"].nobs
        44
    """

    def __init__(
        self,
        labels: Mapping[str, Sequence[Any]],
        stacks: Sequence[Estimates],
        fit: Callable[[int], Outcome],
        noun: str,
        manova: Callable[[str, int], Table] | None = None,
    ) -> None:
        """`labels` has columns with an entry for each model, and `noun` says what one of those stands for.

        `fit` makes a model from its number. For those in `stacks`, which are sure to fit, it waits to be asked.
        """
        keys = list(zip(*labels.values(), strict=True)) if len(labels) > 1 else next(iter(labels.values()))
        self._labels, self._fit, self._noun, self._manova = labels, fit, noun, manova
        self._stacks = [stack for stack in stacks if len(stack.numbers)]
        self._numbers = dict(zip(keys, range(len(keys)), strict=True))
        self._fits: dict[int, Fit] = {}  # those that are in no stack
        self._models: dict[int, Model] = {}
        is_stacked = np.zeros(len(keys), bool)
        for stack in self._stacks:
            is_stacked[stack.numbers] = True
        errors: dict[Any, LinmodError] = {}
        for number in np.flatnonzero(~is_stacked).tolist():
            if isinstance(outcome := fit(number), LinmodError):
                errors[keys[number]] = outcome
                del self._numbers[keys[number]]
            else:
                self._fits[number] = outcome
        self._failures = {key: str(error) for key, error in errors.items()}
        if not self._numbers:
            if len(set(self._failures.values())) == 1:
                raise errors[keys[0]]
            raise LinmodError(self._failure_text())
        if self._failures:
            warn(self._failure_text())

    @property
    def failures(self) -> Mapping[Any, str]:
        """Why each of the groups or responses that has no model could not be fitted.

        Examples:
            >>> dict(linmod.lm_by("abundance ~ WatrCont", "mites.csv", by="Topo").failures)
            {}
        """
        return MappingProxyType(self._failures)

    def tidy(self, level: float = 0.95, adjust: str = "none") -> Table:
        """Tabulate the coefficients of all the models.

        Args:
            level: The intervals' coverage.
            adjust: How to adjust each term's p-values for the number of models that test it, as R's `p.adjust` does:
                "BH", "BY", "holm", "hochberg", "bonferroni", "sidak" or "none". The intervals are not adjusted.

        Returns:
            The grouping columns or `response`, then the columns of `Model.tidy`.

        Examples:
            >>> models = linmod.lm_by("abundance ~ WatrCont", "mites.csv", by="Topo")
            >>> models.tidy()["estimate"].round(4).tolist()
            [15.0663, 0.0006, -4.7317, 0.0207]
        """
        method = adjustment_named(adjust)
        parts = [*map(_stacked_coefficients, self._stacks), *map(_coefficients, self._fits, self._fits.values())]
        joined: list[Any] = [*map(np.concatenate, zip(*parts, strict=True))]
        order = joined[0].argsort(kind="stable") if (np.diff(joined[0]) < 0).any() else slice(None)
        numbers, terms, estimates, errors, df = (column[order] for column in joined)
        columns = _t_columns(estimates, errors, df, level)
        notes = [note for stack in self._stacks for note in stack.notes]
        for fit, own in zip(self._fits.values(), parts[len(self._stacks) :], strict=True):
            notes += fit.notes + fit.covariance.untested_notes(own.estimates, own.errors)
        if method != "none":
            for rows in _rows_by_value(terms):
                columns["p_value"][rows] = adjusted_p_values(columns["p_value"][rows], method)
            family = f"each term's tests in {counted(len(self), 'model')}"
            notes.append(f"{adjustment_note(method, family, intervals=False)} Intervals are not adjusted.")
        table = self._labelled(numbers, {"term": terms, **columns}, notes)
        table.titles = interval_titles(level)
        return table

    def glance(self) -> Table:
        """Describe each model in one row.

        Returns:
            The grouping columns or `response`, then the columns of `Model.glance`.

        Examples:
            >>> models = linmod.lm_by("abundance ~ WatrCont", "mites.csv", by="Topo")
            >>> models.glance()["r_squared"].round(3).tolist()
            [0.0, 0.283]
        """
        tables = [glance(fit) for fit in self._fits.values()]
        parts: list[Any] = [*(stack.glance_columns() for stack in self._stacks), *tables]
        numbers = np.concatenate([*(stack.numbers for stack in self._stacks), np.array([*self._fits], np.intp)])
        order = numbers.argsort(kind="stable")
        columns = {name: np.concatenate([part[name] for part in parts])[order] for name in parts[0]}
        if not np.isnan(columns["df"]).any():
            columns["df"] = columns["df"].astype(np.int64)
        notes = [note for stack in self._stacks for note in stack.notes]
        return self._labelled(numbers[order], columns, notes + [note for table in tables for note in table.notes])

    def manova(self, test: ManovaTest = "Pillai", type: int = 1) -> Table:
        """Test each term on all the responses of `lm_many` at once, in the rows that are complete in all of them.

        Args:
            test: The statistic: "Pillai", "Wilks", "Hotelling-Lawley" or "Roy".
            type: The type of sums of squares and products, as in `Model.anova`.

        Returns:
            Any grouping columns, then `term df value statistic num_df den_df p_value`, with an approximate F.

        Raises:
            LinmodError: If there are not several responses, if their residuals are dependent, or if errors are robust.

        Examples:
            >>> models = linmod.lm_many("cbind(abundance, SubsDens) ~ WatrCont + Topo", "mites.csv")
            >>> models.manova()["value"].round(4).tolist()
            [0.2938, 0.2747]
        """
        if self._manova is None:
            raise LinmodError("manova() needs several responses: lm_many('cbind(a, b) ~ x', data, by=...).manova().")
        if self._failures and len(self._labels) == 1:
            raise LinmodError(f"manova() needs every response, so leave out those that fail. {self._failure_text()}")
        return self._manova(test, type)

    def _labelled(self, numbers: Integers, columns: Mapping[str, Any], notes: Iterable[str]) -> Table:
        failed = [self._failure_text()] if self._failures else []
        return Table(with_labels(self._labels, numbers, columns), notes=[*dict.fromkeys(notes), *failed])

    def __getitem__(self, key: Any) -> Model:
        if key in self._failures:
            raise UnknownNameError(f"The {self._noun} {_spelt(key)} could not be fitted. {self._failures[key]}")
        if key not in self._numbers:
            raise UnknownNameError(f"There is no {self._noun} {key!r}. There are: {_some([*map(repr, self)], ', ')}.")
        number = self._numbers[key]
        if number not in self._models:
            if isinstance(fit := self._fits.get(number) or self._fit(number), LinmodError):
                raise fit
            self._models[number] = Model(fit)
        return self._models[number]

    def __contains__(self, key: object) -> bool:
        return key in self._numbers

    def __iter__(self) -> Iterator[Any]:
        return iter(self._numbers)

    def __len__(self) -> int:
        return len(self._numbers)

    def __repr__(self) -> str:
        lines = [f"{counted(len(self), 'model')} by {', '.join(self._labels)}: {_some([*map(_spelt, self)], ', ')}"]
        if self._failures:
            lines.append(self._failure_text())
        return escape_controls("\n".join(lines))

    def _repr_html_(self) -> str:
        return preformatted_html(repr(self)) + self.tidy().to_html(elide=True)

    def _failure_text(self) -> str:
        reasons = [f"{_spelt(key)}: {reason.splitlines()[0]}" for key, reason in self._failures.items()]
        total = len(self) + len(reasons)
        return f"{len(reasons):,} of {total:,} {self._noun}s could not be fitted.\n  " + _some(reasons, "\n  ")


def _stacked_coefficients(stack: Estimates) -> _Coefficients:
    count, size = stack.coefficients.shape
    terms, df = np.tile(stack.names, count), stack.df_residual.repeat(size)
    return _Coefficients(stack.numbers.repeat(size), terms, stack.coefficients.ravel(), stack.errors.ravel(), df)


def _coefficients(number: int, fit: Fit) -> _Coefficients:
    size = len(fit.names)
    terms, df = np.array(fit.names, str), np.full(size, fit.covariance.df)
    return _Coefficients(np.full(size, number), terms, fit.coefficients, standard_errors(fit), df)


def _t_columns(estimates: Floats, errors: Floats, df: Integers, level: float) -> dict[str, Floats]:
    """`t_columns`, with degrees of freedom for each row."""
    if len(df) and df.min() == df.max():
        return t_columns(estimates, errors, int(df[0]), level)
    columns = {name: np.empty(len(df)) for name in t_columns(estimates[:0], errors[:0], 1, level)}
    for rows in _rows_by_value(df):
        for name, part in t_columns(estimates[rows], errors[rows], int(df[rows[0]]), level).items():
            columns[name][rows] = part
    return columns


def _rows_by_value(values: Any) -> list[Integers]:
    order = values.argsort(kind="stable")
    ordered = values[order]
    return np.split(order, np.flatnonzero(ordered[1:] != ordered[:-1]) + 1) if len(order) else []


def _spelt(key: Any) -> str:
    if isinstance(key, tuple):
        return f"({', '.join(map(_spelt, key))})"
    return "NA" if key is None else as_level(key)


def _some(items: Sequence[str], separator: str) -> str:
    if len(items) == _MOST_SHOWN + 1:  # "and 1 more" would take the room of the item itself.
        return separator.join(items)
    return shortened(items, _MOST_SHOWN, separator + "and {:,} more", separator)
