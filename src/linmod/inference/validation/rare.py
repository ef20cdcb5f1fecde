"""Why some rows cannot be predicted from the others, which is mostly that they have a level to themselves."""

from __future__ import annotations

from functools import partial

import numpy as np

from linmod.arrays import Integers
from linmod.data import Batch
from linmod.fit import Fit
from linmod.fitting.rows import Projection
from linmod.inference.validation.folds import Folds
from linmod.printing.phrases import listed

_NOWHERE = np.iinfo(np.intp).max


def explain_unpredictable(fit: Fit, folds: Folds | None) -> str:
    """`folds` is None if one row at a time was left out."""
    spans = fit.data("cv()")[1].reduce(partial(_spans, fit.projection, folds), _merge_spans)
    clauses = []
    for coding, (rows, first, last) in zip(fit.schema.codings.values(), spans, strict=True):
        if rare := np.flatnonzero(rows == 1 if folds is None else first == last).tolist():
            shown = listed([f"'{coding.levels[level]}'" for level in rare])
            subject = "level {} of {} occurs" if len(rare) == 1 else "levels {} of {} each occur"
            clauses.append(f"the {subject.format(shown, coding.label)} in one {'fold' if folds else 'row'} only")
    if clauses:
        return "; ".join(clauses)
    if folds is None:
        return "a row of leverage 1 has a coefficient to itself"
    return "the other folds hold too little, as when a combination of levels, or an end of cut(), is in one fold only"


@np.errstate(all="ignore")
def _spans(projection: Projection, folds: Folds | None, batch: Batch) -> list[Integers]:
    """For each level of each factor: its number of rows, and the first and last fold that it is in."""
    codings = projection.schema.codings
    spans = [np.repeat([[0], [_NOWHERE], [-1]], len(coding.levels), 1) for coding in codings.values()]
    for fold, part in folds.split(batch) if folds else [(0, batch)]:
        for rows in projection.rows(part):
            counted = rows.frame.used_weights() > 0
            for index, (counts, first, last) in zip(codings, spans, strict=True):
                found = np.bincount(rows.level_codes(index)[counted], minlength=len(counts))
                counts += found
                first[found > 0], last[found > 0] = np.minimum(first[found > 0], fold), fold
    return spans


def _merge_spans(left: list[Integers], right: list[Integers]) -> list[Integers]:
    pairs = zip(left, right, strict=True)
    return [np.array([a[0] + b[0], np.minimum(a[1], b[1]), np.maximum(a[2], b[2])]) for a, b in pairs]
