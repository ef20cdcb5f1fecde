"""What `lm_by` and `lm_many` return."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from types import MappingProxyType
from typing import Any, NamedTuple

import numpy as np

from linmod.data.labels import as_level
from linmod.errors import LinmodError, escape_controls, shortened, warn
from linmod.fit import Fit
from linmod.groups.sharing import Outcome
from linmod.groups.small_groups import Estimates
from linmod.inference.coefficients import standard_errors, t_columns
from linmod.model import Model
from linmod.printing import Table, preformatted_html
from linmod.printing.phrases import counted
from linmod.printing.table_data import UnknownNameError

_MOST_SHOWN = 6


class DeferredFit(NamedTuple):
    """A model that is sure to fit, whose estimates are known already. The rest is worked out when it is wanted."""

    estimates: Estimates
    fit: Callable[[], Outcome]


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
        self, labels: Mapping[str, Sequence[Any]], outcomes: Sequence[Outcome | DeferredFit], noun: str
    ) -> None:
        """`labels` has columns with an entry for each of `outcomes`, and `noun` says what one of those stands for."""
        keys = list(zip(*labels.values(), strict=True)) if len(labels) > 1 else next(iter(labels.values()))
        self._columns, self._noun = tuple(labels), noun
        self._fits: dict[Any, Fit | DeferredFit] = {}
        self._failures: dict[Any, str] = {}
        for key, outcome in zip(keys, outcomes, strict=True):
            if isinstance(outcome, LinmodError):
                self._failures[key] = str(outcome)
            else:
                self._fits[key] = outcome
        self._models: dict[Any, Model] = {}
        if not self._fits:
            if len(set(self._failures.values())) == 1 and isinstance(outcomes[0], LinmodError):
                raise outcomes[0]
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

    def tidy(self, level: float = 0.95) -> Table:
        """Tabulate the coefficients of all the models.

        Args:
            level: The intervals' coverage.

        Returns:
            The grouping columns or `response`, then the columns of `Model.tidy`.

        Examples:
            >>> models = linmod.lm_by("abundance ~ WatrCont", "mites.csv", by="Topo")
            >>> models.tidy()["estimate"].round(4).tolist()
            [15.0663, 0.0006, -4.7317, 0.0207]
        """
        fits = [*map(_estimates, self._fits.values())]
        sizes = [len(fit.names) for fit in fits]
        estimates = np.concatenate([fit.coefficients for fit in fits])
        errors = np.concatenate([fit.errors for fit in fits])
        df = np.repeat([fit.df for fit in fits], sizes)
        columns = {name: np.empty(len(df)) for name in t_columns(estimates[:0], errors[:0], 1, level)}
        for value in np.unique(df).tolist():
            rows = np.flatnonzero(df == value)
            for name, part in t_columns(estimates[rows], errors[rows], value, level).items():
                columns[name][rows] = part
        terms = [name for fit in fits for name in fit.names]
        return self._labelled({"term": terms, **columns}, sizes, (note for fit in fits for note in fit.notes))

    def glance(self) -> Table:
        """Describe each model in one row.

        Returns:
            The grouping columns or `response`, then the columns of `Model.glance`.

        Examples:
            >>> models = linmod.lm_by("abundance ~ WatrCont", "mites.csv", by="Topo")
            >>> models.glance()["r_squared"].round(3).tolist()
            [0.0, 0.283]
        """
        stacked = Table.stack(model.glance() for model in self.values())
        return self._labelled({name: stacked[name] for name in stacked}, [1] * len(self), stacked.notes)

    def _labelled(self, columns: Mapping[str, Any], sizes: Sequence[int], notes: Iterable[str]) -> Table:
        parts = zip(*self, strict=True) if len(self._columns) > 1 else [self]
        labels: dict[str, Any] = {}
        for name, values in zip(self._columns, parts, strict=True):
            while name in columns or name in labels:
                name += "_"
            labels[name] = [value for value, size in zip(values, sizes, strict=True) for _ in range(size)]
        failed = [self._failure_text()] if self._failures else []
        return Table({**labels, **columns}, notes=[*dict.fromkeys(notes), *failed])

    def __getitem__(self, key: Any) -> Model:
        if key in self._failures:
            raise UnknownNameError(f"The {self._noun} {_spelt(key)} could not be fitted. {self._failures[key]}")
        if key not in self._fits:
            raise UnknownNameError(f"There is no {self._noun} {key!r}. There are: {_some([*map(repr, self)], ', ')}.")
        if key not in self._models:
            found = self._fits[key]
            fit = found.fit() if isinstance(found, DeferredFit) else found
            if isinstance(fit, LinmodError):
                raise fit
            self._models[key] = Model(fit)
        return self._models[key]

    def __contains__(self, key: object) -> bool:
        return key in self._fits

    def __iter__(self) -> Iterator[Any]:
        return iter(self._fits)

    def __len__(self) -> int:
        return len(self._fits)

    def __repr__(self) -> str:
        lines = [f"{counted(len(self), 'model')} by {', '.join(self._columns)}: {_some([*map(_spelt, self)], ', ')}"]
        if self._failures:
            lines.append(self._failure_text())
        return escape_controls("\n".join(lines))

    def _repr_html_(self) -> str:
        return preformatted_html(repr(self)) + self.tidy().to_html(elide=True)

    def _failure_text(self) -> str:
        reasons = [f"{_spelt(key)}: {reason.splitlines()[0]}" for key, reason in self._failures.items()]
        total = len(self) + len(reasons)
        return f"{len(reasons):,} of {total:,} {self._noun}s could not be fitted.\n  " + _some(reasons, "\n  ")


def _estimates(fit: Fit | DeferredFit) -> Estimates:
    if isinstance(fit, DeferredFit):
        return fit.estimates
    coefficients, errors = fit.coefficients, standard_errors(fit)
    notes = fit.notes + fit.covariance.untested_notes(coefficients, errors)
    return Estimates(fit.names, coefficients, errors, fit.covariance.df, notes)


def _spelt(key: Any) -> str:
    if isinstance(key, tuple):
        return f"({', '.join(map(_spelt, key))})"
    return "NA" if key is None else as_level(key)


def _some(items: Sequence[str], separator: str) -> str:
    if len(items) == _MOST_SHOWN + 1:  # "and 1 more" would take the room of the item itself.
        return separator.join(items)
    return shortened(items, _MOST_SHOWN, separator + "and {:,} more", separator)
