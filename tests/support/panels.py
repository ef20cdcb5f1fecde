"""Generated panels, and the dummy-variable fit that an absorbed fit must equal."""

from fractions import Fraction

import numpy as np
import polars as pl


def panel(seed=0, workers=40, firms=7, years=5):
    """Unbalanced, with no row alone in a level."""
    rng = np.random.default_rng(seed)
    worker, year = np.divmod(np.arange(workers * years), years)
    kept = rng.permutation(np.flatnonzero((year < 2) | (rng.random(len(year)) < 0.8)))
    worker, year, rows = worker[kept], year[kept], len(kept)
    firm, effect = rng.permutation(rows) % firms, rng.normal(size=workers)[worker]
    x, z = rng.normal(size=rows) + effect, rng.uniform(1, 3, rows)
    return pl.DataFrame(
        {
            "worker": worker * 1_000_003 - 7,
            "firm": [f"firm {each}" for each in firm],
            "year": year + 2001,
            "kind": rng.choice(["a", "b", "c"], rows),
            "school": rng.uniform(8, 18, workers)[worker],
            "w": rng.uniform(0.5, 2, rows),
            "count": rng.integers(1, 4, rows),
            "x": x,
            "z": z,
            "y": x - z / 2 + effect + year / 3 + firm / 5 + rng.normal(size=rows),
        }
    )


def dummies(factors):
    return np.hstack([np.equal.outer(codes, np.unique(codes)) for codes in factors]).astype(float)


def without_singletons(factors, kept):
    """`kept` less the rows that are alone in a level, dropped until none is."""
    while True:
        alone = np.any([np.bincount(codes[kept], minlength=codes.max() + 1)[codes] == 1 for codes in factors], axis=0)
        if not (alone & kept).any():
            return kept
        kept = kept & ~alone


def exact_within(x, y, factors):
    """The slope on x, its classical variance times the degrees of freedom, and the residuals, in exact arithmetic."""
    done = []
    for column in [*dummies(factors).T, x, y]:
        last = rest = np.array([Fraction(value) for value in column.tolist()])
        for each, square in done:
            last = rest
            if product := each @ rest:
                rest = rest - each * (product / square)
        if square := rest @ rest:
            done.append((rest, square))
    (within_x, square), (residuals, rss) = done[-2:]
    return float(within_x @ last / square), float(rss / square), residuals.astype(float)
