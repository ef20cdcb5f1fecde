"""What `check` returns, and how it prints."""

from __future__ import annotations

import html
import math
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from linmod.arrays import Mask
from linmod.inference.checks.remedies import Remedy
from linmod.printing import Table
from linmod.printing.alignment import printable
from linmod.printing.escaping import NO_MATH
from linmod.printing.table_data import UnknownNameError

ALPHA = 0.01  # for each of six families of tests, so that all together caution on under a tenth of sound data
SIGNIFICANT = 0.05  # the level at which a reader draws conclusions from the model
_NOTHING_TO_DO = "No action is needed."
_STATUS = {True: "ok", False: "CAUTION", None: "n/a"}
_WIDTH = 100
_COLUMNS = ("name", "method", "statistic", "p_value", "passed", "verdict", "advice")


class Finding(NamedTuple):
    """A check without its name, and before a remedy is chosen."""

    method: str
    statistic: float
    p_value: float
    passed: bool | None
    verdict: str
    advice: str = _NOTHING_TO_DO
    remedies: Sequence[Sequence[Remedy]] = ()  # in ranks, of which a later is tried only if no earlier one cures
    far_rows: Mask | None = None  # the few held rows, at one end of a predictor, that the fault rests on


def inapplicable(reason: str, advice: str = _NOTHING_TO_DO) -> Finding:
    return Finding("", math.nan, math.nan, None, reason, advice)


@dataclass(frozen=True, slots=True)
class Check:
    """The outcome of one check.

    Examples:
        >>> normality = model.check()["normality"]
        >>> normality.passed, round(normality.statistic, 4)
        (False, 0.8942)
    """

    name: str
    method: str
    """What `statistic` is, such as `"Shapiro-Wilk W"`."""
    statistic: float
    p_value: float
    """NaN where the verdict rests on no test."""
    passed: bool | None
    """None if the check does not apply to this model. The verdict then says why."""
    verdict: str
    advice: str
    """The next step."""
    remedy: Remedy | None = None
    """The call that `advice` names, if it names one."""

    @property
    def title(self) -> str:
        """The name as it is printed.

        Examples:
            >>> model.check()["equal_variance"].title
            'Equal variance'
        """
        return self.name.replace("_", " ").capitalize()

    @property
    def evidence(self) -> str:
        """The statistic and its p-value as text, if there are any.

        Examples:
            >>> model.check()["normality"].evidence
            'Shapiro-Wilk W = 0.894, p < 0.001'
        """
        if math.isnan(self.statistic):
            return ""
        statistic = f"{self.method} = {self.statistic:.3g}"
        if math.isnan(self.p_value):
            return statistic
        return f"{statistic}, p {'< 0.001' if self.p_value < 0.001 else f'= {self.p_value:.2g}'}"

    def __str__(self) -> str:
        heading = f"{_STATUS[self.passed]:9}{self.title}" + (f" ({self.evidence})" if self.evidence else "")
        paragraphs = [self.verdict] + ([] if self.advice == _NOTHING_TO_DO else [f"Next: {self.advice}"])
        wrapper = textwrap.TextWrapper(_WIDTH, " " * 9, " " * 9, break_long_words=False, break_on_hyphens=False)
        return "\n".join([heading, *(wrapper.fill(printable(paragraph)) for paragraph in paragraphs)])


class Checks:
    """The checks of one model. Print them, loop over them, or take one by name: `checks["normality"]`.

    Examples:
        >>> [check.name for check in model.check()][:4]
        ['linearity', 'additivity', 'equal_variance', 'normality']
    """

    __slots__ = ("_checks", "_failed", "notes")

    def __init__(self, checks: Iterable[Check], causes: Iterable[str], notes: Iterable[str]) -> None:
        self._checks = {check.name: check for check in checks}
        self._failed = tuple(self._checks[name] for name in causes)
        self.notes = tuple(notes)
        """What a summary that lists only the cautions should add, such as that few rows can show little."""

    @property
    def failed(self) -> tuple[Check, ...]:
        """The checks that found a problem, with the likeliest root cause first.

        Examples:
            >>> "normality" in [check.name for check in model.check().failed]
            True
        """
        return self._failed

    def to_table(self) -> Table:
        """The checks as a table, to export or to turn into a data frame.

        Returns:
            A row per check, with a column for each field of `Check` but `remedy`.

        Examples:
            >>> list(model.check().to_table().columns)
            ['name', 'method', 'statistic', 'p_value', 'passed', 'verdict', 'advice']
        """
        return Table({name: [getattr(check, name) for check in self] for name in _COLUMNS}, labels="name")

    def __getitem__(self, key: str | int) -> Check:
        if isinstance(key, int):
            return tuple(self)[key]
        if key not in self._checks:
            raise UnknownNameError(f"There is no check {key!r}. The checks are: {', '.join(self._checks)}.")
        return self._checks[key]

    def __iter__(self) -> Iterator[Check]:
        return iter(self._checks.values())

    def __len__(self) -> int:
        return len(self._checks)

    def __contains__(self, key: object) -> bool:
        return key in self._checks or key in self._checks.values()

    def _cautions_first(self) -> list[Check]:
        return [*self._failed, *(check for check in self if check.passed is not False)]

    def __repr__(self) -> str:
        return "\n".join(map(str, self._cautions_first()))

    def _repr_html_(self) -> str:
        def row(tag: str, *cells: str) -> str:
            written = (f'<{tag} style="text-align: left">{html.escape(cell)}</{tag}>' for cell in cells)
            return f"<tr>{''.join(written)}</tr>"

        head = row("th", "Check", "Result", "Evidence", "Verdict", "Next step")
        checks = self._cautions_first()
        body = (row("td", c.title, _STATUS[c.passed], c.evidence, c.verdict, c.advice) for c in checks)
        return f'<table class="{NO_MATH}"><thead>{head}</thead><tbody>{"".join(body)}</tbody></table>'
