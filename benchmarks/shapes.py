"""Time linmod alone on odd sizes, types and layouts. A cliff shows as a row that is slow beside its neighbours."""

import re
import sys
import timeit
from collections.abc import Callable
from typing import Any

import numpy as np
import polars as pl

import linmod

RNG = np.random.default_rng(2)
ROWS = 1_000_003


def numbers(rows: int, columns: int, noise: float = 1.0, dtype: type = np.float64) -> dict[str, np.ndarray]:
    data = {f"x{j}": RNG.normal(50, 10, rows).astype(dtype) for j in range(columns)}
    return {**data, "y": sum(values / 10 for values in data.values()) + noise * RNG.normal(size=rows)}


def factors(rows: int, *levels: int) -> pl.DataFrame:
    text = {
        name: pl.Series([f"{name}{code}" for code in range(count)]).gather(RNG.integers(0, count, rows))
        for name, count in zip("abc", levels, strict=False)
    }
    return pl.DataFrame({**numbers(rows, 2), **text})


def chunked(size: int) -> pl.DataFrame:
    return pl.concat([part.clone() for part in pl.DataFrame(numbers(ROWS, 7)).iter_slices(size)], rechunk=False)


def strided() -> dict[str, np.ndarray]:
    data = numbers(ROWS, 7)
    return dict(zip(data, np.column_stack(list(data.values())).T, strict=True))


SHAPES: dict[str, tuple[str, Callable[[], Any]]] = {
    **{f"{rows:,} x 7": ("y ~ .", lambda rows=rows: numbers(rows, 7)) for rows in (13, 131, 1301, 13_001, 130_003)},
    **{f"{rows:,} x 7": ("y ~ .", lambda rows=rows: numbers(rows, 7)) for rows in (ROWS, 10 * ROWS)},
    **{f"1M x {columns}": ("y ~ .", lambda columns=columns: numbers(ROWS, columns)) for columns in (1, 3, 23, 57)},
    "20,011 x 1,000": ("y ~ .", lambda: numbers(20_011, 1000)),
    "1M x 7, int16": ("y ~ .", lambda: numbers(ROWS, 7, dtype=np.int16)),
    "1M x 7, int64": ("y ~ .", lambda: numbers(ROWS, 7, dtype=np.int64)),
    "1M x 7, float32": ("y ~ .", lambda: numbers(ROWS, 7, dtype=np.float32)),
    "1M x 7, chunks of 100,000": ("y ~ .", lambda: chunked(100_000)),
    "1M x 7, chunks of 1,000": ("y ~ .", lambda: chunked(1000)),
    "1M x 7, strided": ("y ~ .", strided),
    "1M x 7, noise 1e-2": ("y ~ .", lambda: numbers(ROWS, 7, 1e-2)),
    "1M x 7, noise 1e-5": ("y ~ .", lambda: numbers(ROWS, 7, 1e-5)),
    "131 x 7, noise 1e-2": ("y ~ .", lambda: numbers(131, 7, 1e-2)),
    "1M, raw degree 10": ("y ~ poly(x0, 10, raw = TRUE)", lambda: numbers(ROWS, 1)),
    "1M, three numbers crossed": ("y ~ x0 * x1 * x2", lambda: numbers(ROWS, 3)),
    "1M, a spline": ("y ~ ns(x0, 5) + x1", lambda: numbers(ROWS, 2)),
    "131, 2 factors": ("y ~ x0 * a + b", lambda: factors(131, 3, 4)),
    "1M, 2 factors": ("y ~ x0 * a + b", lambda: factors(ROWS, 30, 4)),
    "1M, 2 factors, sorted": ("y ~ x0 * a + b", lambda: factors(ROWS, 30, 4).sort("a", "b")),
    "1M, 2 factors, no intercept": ("y ~ 0 + x0 + a + b", lambda: factors(ROWS, 30, 4)),
    "1M, 2 factors of 500 levels": ("y ~ x0 + a + b", lambda: factors(ROWS, 500, 500)),
    "1M, three-way": ("y ~ x0 * a * b", lambda: factors(ROWS, 11, 7)),
    "1M, 3 factors crossed": ("y ~ x0 + a * b * c", lambda: factors(ROWS, 11, 7, 5)),
}

if __name__ == "__main__":
    print("| Data | ms |\n|---|--:|")
    for name in filter(re.compile("".join(sys.argv[1:])).search, SHAPES):
        formula, make = SHAPES[name]
        scope = {"lm": linmod.lm, "formula": formula, "data": make()}
        seconds = min(timeit.repeat("lm(formula, data).tidy()", number=1, repeat=4, globals=scope))
        print(f"| {name} | {seconds * 1000:.3g} |", flush=True)
