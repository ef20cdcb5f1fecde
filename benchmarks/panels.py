"""Absorbed fixed effects on shuffled panels with arbitrary keys.

Run by itself, it measures the memory of a clustered fit to 100M rows of Parquet, which needs 2.5 GB of disk.
"""

import argparse
import multiprocessing
import tempfile
import threading
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
import psutil
from work import Case, RCode, Work

import linmod

YEARS, ROWS_PER_FIRM, MOVING = 10, 230, 0.05
WARM_UP_ROWS = 20_000  # as in worker.py
UNITS, PERIODS, FILES = 5_000_000, 20, 20


@dataclass(frozen=True)
class Panel:
    """Workers seen in each of ten years. `firms` is how they are assigned: "mixed", "few movers" or "cyclic"."""

    rows: int
    firms: str = "mixed"

    def columns(self, most_rows: int) -> dict[str, np.ndarray]:
        rng, rows = np.random.default_rng(1), min(self.rows, most_rows)
        worker, year = np.divmod(np.arange(rows), YEARS)
        codes = {"worker": worker, "firm": self.firm_codes(rng, worker), "year": year}
        effects = sum(rng.normal(size=each.max() + 1)[each] for each in codes.values())
        x0, x1 = rng.normal(size=rows) + effects / 2, rng.normal(size=rows)
        numbers = {"x0": x0, "x1": x1, "y": x0 - x1 / 2 + effects + rng.normal(size=rows)}
        keys = {name: rng.choice(2**31 - 1, each.max() + 1, replace=False)[each] for name, each in codes.items()}
        order = rng.permutation(rows)
        columns = {f"{name}.integer": each for name, each in keys.items()}
        columns |= {f"{name}.double": each for name, each in numbers.items()}
        return {name: each[order] for name, each in columns.items()}

    def firm_codes(self, rng: np.random.Generator, worker: np.ndarray) -> np.ndarray:
        rows, count = len(worker), max(len(worker) // ROWS_PER_FIRM, 2)
        if self.firms == "cyclic":
            return np.arange(rows) % count
        if self.firms == "mixed":
            return rng.integers(count, size=rows)
        # A few rows are away from the worker's own firm: nine in ten at a nearby one, and the rest anywhere.
        distances = np.where(rng.random(rows) < 0.9, rng.integers(-5, 6, rows), rng.integers(count, size=rows))
        return (rng.integers(count, size=worker.max() + 1)[worker] + distances * (rng.random(rows) < MOVING)) % count


def _fittable(frame: pl.DataFrame) -> pl.DataFrame:
    """The few rows that warm a contender up would each be alone in a level, so their keys are merged."""
    return frame.with_columns(pl.col("worker", "firm") % 1500) if frame.height <= WARM_UP_ROWS else frame


def with_linmod(formula: str, cluster: str | None, frame: pl.DataFrame) -> Work:
    frame = _fittable(frame)
    return Work(
        lambda _: linmod.lm(formula, frame, cluster=cluster).tidy(),
        lambda table: (table["estimate"][1], table["std_error"][1]),
    )


def with_pyfixest(formula: str, cluster: str | None, solver: str, frame: pl.DataFrame) -> Work:
    import pyfixest

    data, demeaner = _fittable(frame).to_pandas(), getattr(pyfixest, solver)()
    options = {"vcov": {"CRV1": cluster} if cluster else "iid", "copy_data": False, "store_data": False}
    return Work(
        lambda _: pyfixest.feols(formula, data, demeaner=demeaner, **options).tidy(),
        lambda table: table.loc["x1"].iloc[:2],
    )


def _case(panel: Panel, effects: str, target: float, cluster: str | None = None) -> Case:
    formula, vcov = f"y ~ x0 + x1 | {effects}", f"~{cluster}" if cluster else "'iid'"
    contenders = {"linmod": partial(with_linmod, formula, cluster)}
    if "+" in effects:  # it goes first, since the others can take many minutes
        contenders["pyfixest, LSMR"] = partial(with_pyfixest, formula, cluster, "LsmrDemeaner")
    contenders |= {
        "fixest": RCode(f"coeftable(feols({formula}, d, vcov = {vcov}))", "unlist(result['x1', 1:2])", ("fixest",)),
        "pyfixest": partial(with_pyfixest, formula, cluster, "MapDemeaner"),
    }
    return Case(panel, contenders, target)


CASES: dict[str, Case] = {}
for _size, _rows in (("1M", 1_000_000), ("10M", 10_000_000)):
    CASES[f"panel {_size}, one factor"] = _case(Panel(_rows), "worker", 5)
    CASES[f"panel {_size}, unit and time"] = _case(Panel(_rows), "worker + year", 4)
    CASES[f"panel {_size}, unit and time, clustered"] = _case(Panel(_rows), "worker + year", 3, "worker")
    for _firms in ("mixed", "few movers", "cyclic"):
        CASES[f"panel {_size}, three factors, {_firms}"] = _case(Panel(_rows, _firms), "worker + firm + year", 2)


def write_panel(folder: Path, units: int) -> None:
    """Every unit in every period. A file holds one row of each unit, in a random order and at various periods."""
    rng = np.random.default_rng(0)
    keys, effects, starts = (
        rng.choice(2**50, units, replace=False),
        rng.normal(size=units),
        rng.integers(PERIODS, size=units),
    )
    for part in range(FILES):
        unit = rng.permutation(units)
        period, x0, x1 = (starts[unit] + part) % PERIODS, rng.normal(size=units) + effects[unit], rng.normal(size=units)
        y = x0 - x1 / 2 + effects[unit] + period / 10 + rng.normal(size=units)
        frame = pl.DataFrame({"unit": keys[unit], "period": period + 2000, "x0": x0, "x1": x1, "y": y})
        frame.write_parquet(folder / f"{part:02}.parquet")


def fit_panel(folder: Path) -> tuple[int, float, float]:
    """The rows, the seconds and the peak megabytes."""
    sizes, done = [], threading.Event()

    def watch() -> None:
        while not done.wait(0.01):
            sizes.append(psutil.Process().memory_info().rss)

    threading.Thread(target=watch, daemon=True).start()
    start = time.perf_counter()
    model = linmod.lm("y ~ x0 + x1 | unit + period", folder, cluster="unit")
    table = model.tidy()
    seconds = time.perf_counter() - start
    done.set()
    assert (np.abs(table["estimate"] - [1, -0.5]) < 5 * table["std_error"]).all(), table
    return model.nobs, seconds, max(sizes) / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=float, default=1.0, help="the share of the full size, such as 0.1")
    units = int(UNITS * parser.parse_args().size)
    with tempfile.TemporaryDirectory() as folder:
        write_panel(Path(folder), units)
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            rows, seconds, megabytes = pool.submit(fit_panel, Path(folder)).result()
    print(f"{rows:,} rows of {units:,} units, clustered: {seconds:.1f} s, peak {megabytes:.0f} MB (the aim is 2,000)")


if __name__ == "__main__":
    main()
