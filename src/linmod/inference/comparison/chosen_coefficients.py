"""Which coefficients a table of several models shows, and in what order."""

from __future__ import annotations

import fnmatch
import re
from collections.abc import Iterable, Sequence
from typing import TypeAlias

from linmod.errors import LinmodError, shortened
from linmod.fit import Fit

Pattern: TypeAlias = str | re.Pattern[str]
Patterns: TypeAlias = Pattern | Iterable[Pattern]

INTERCEPT = "(Intercept)"


def coefficient_terms(fit: Fit) -> list[tuple[str, str]]:
    """Each coefficient's name, with the label of the formula's term that it belongs to."""
    labels = [INTERCEPT, *(term.label for term in fit.terms.terms)]
    return [(name, labels[term]) for name, term in zip(fit.names, fit.schema.column_terms.tolist(), strict=True)]


def chosen_coefficients(fits: Sequence[Fit], keep: Patterns | None, drop: Patterns | None) -> list[str]:
    """In the order of `keep`, or else as they first appear, with the intercept at the top."""
    pairs = list(dict.fromkeys(pair for fit in fits for pair in coefficient_terms(fit)))
    pairs.sort(key=lambda pair: pair[0] != INTERCEPT)
    kept = [name for name, _ in pairs] if keep is None else _matches("keep", keep, pairs)
    dropped = set(() if drop is None else _matches("drop", drop, pairs))
    return [name for name in dict.fromkeys(kept) if name not in dropped]


def _matches(argument: str, patterns: Patterns, pairs: Sequence[tuple[str, str]]) -> list[str]:
    names = []
    for pattern in patterns if isinstance(patterns, Iterable) and not isinstance(patterns, str) else [patterns]:
        if isinstance(pattern, re.Pattern):
            found = [name for name, _ in pairs if pattern.search(name)]
        elif isinstance(pattern, str):
            # A name comes first, since one such as I(x * z) holds a star of its own.
            found = [name for name, term in pairs if pattern in (name, term)]
            wildcard = re.sub(r"[\[?]", r"[\g<0>]", pattern)  # brackets are common in the names of levels
            found = found or [name for name, _ in pairs if fnmatch.fnmatchcase(name, wildcard)]
        else:
            raise LinmodError(f"{argument} takes names of coefficients or terms, or a list of them, not {pattern!r}.")
        if not found:
            known = shortened(list(dict.fromkeys(name for name, _ in pairs)))
            raise LinmodError(
                f"{argument} has {pattern!r}, which is no coefficient or term of any model. They have: {known}."
            )
        names += found
    return names
