"""Measure linmod on large files, on Spark and on many groups. The seeded data is written to a temporary folder.

At full size, `memory` needs 10 GB of disk and `spark` 4 GB of memory.
"""

import argparse
import multiprocessing
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import polars as pl
import psutil

from linmod import lm, lm_by

MIXED = "y ~ x1 + x2 + x3 + x4 + x5 + g + h + x1:h"
FILE_ROWS = 5_000_000
REPEATS = 5
R_LOOP = """
data <- read.csv(commandArgs(TRUE)[1])
best <- function(each) min(replicate(%d, system.time(lapply(split(data, data$g), each))[["elapsed"]]))
fit <- function(part) lm(y ~ x1 + x2 + x3, part)
cat(best(fit), best(function(part) coef(summary(fit(part)))), sprintf("%%.17g", coef(fit(data[data$g == 0, ]))))
"""


def numeric(rows: int, predictors: int, seed: int = 0) -> pl.DataFrame:
    rng = np.random.default_rng(seed)
    columns = {f"x{number + 1}": rng.normal(size=rows) for number in range(predictors)}
    return pl.DataFrame({**columns, "y": sum(columns.values()) / 2 + rng.normal(size=rows)})


def mixed(rows: int, seed: int) -> pl.DataFrame:
    """Six numeric columns and two of text, with 20 and 5 levels."""
    rng = np.random.default_rng([seed, 1])
    g, h = rng.integers(20, size=rows), rng.integers(5, size=rows)
    return numeric(rows, 5, seed).with_columns(
        y=pl.col("y") + g / 10 + pl.col("x1") * h / 5,
        g=pl.Series([f"group {level}" for level in range(20)])[g],
        h=pl.Series([f"kind {level}" for level in range(5)])[h],
    )


def best(*contenders) -> list[float]:
    """The least seconds of each. They take turns, so that a busy spell slows all of them."""

    def seconds(work) -> float:
        start = time.perf_counter()
        work()
        return time.perf_counter() - start

    return np.min([[*map(seconds, contenders)] for _ in range(REPEATS)], axis=0).tolist()


def _fit_mixed(folder: Path) -> tuple[int, float, float]:
    sizes, done = [], threading.Event()

    def watch() -> None:
        while not done.wait(0.01):
            sizes.append(psutil.Process().memory_info().rss)

    threading.Thread(target=watch, daemon=True).start()
    start = time.perf_counter()
    model = lm(MIXED, folder, se="HC1")
    table = model.tidy()
    seconds = time.perf_counter() - start
    done.set()
    np.testing.assert_allclose(table["estimate"][1:6], 0.5, atol=0.05)
    return model.nobs, seconds, max(sizes) / 1e6


def fit_mixed(folder: Path) -> tuple[float, float]:
    """Seconds and peak megabytes, in a process of its own."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        rows, seconds, megabytes = pool.submit(_fit_mixed, folder).result()
    print(f"  {rows:,} rows: {seconds:.1f} s ({rows / seconds / 1e6:.1f}M rows/s), peak {megabytes:.0f} MB")
    return seconds, megabytes


def memory(folder: Path, options: argparse.Namespace) -> None:
    """200M rows of Parquet against 20M, with two factors, an interaction and HC1 errors"""
    found = []
    for parts in (range(4), range(4, 40)):
        for part in parts:
            mixed(int(FILE_ROWS * options.size), part).write_parquet(folder / f"{part:03}.parquet")
        found.append(fit_mixed(folder))
    seconds, megabytes = np.divide(found[1], found[0])
    print(f"  Ten times the rows take {seconds:.1f} times as long, and {megabytes:.2f} times the memory.")


def billion(folder: Path, options: argparse.Namespace) -> None:
    """A billion rows, from a folder that repeats one file: the same model"""
    mixed(int(FILE_ROWS * options.size), 0).write_parquet(first := folder / "000.parquet")
    for part in range(1, 200):
        (folder / f"{part:03}.parquet").hardlink_to(first)
    fit_mixed(folder)


def scan(folder: Path, options: argparse.Namespace) -> None:
    """tidy() of a numeric model, against a bare streamed Polars scan of the same columns"""
    for form, rows in (("parquet", 20_000_000), ("csv", 5_000_000)):
        data, path = numeric(int(rows * options.size), 5), folder / f"data.{form}"
        getattr(data, f"write_{form}")(path)
        query = getattr(pl, f"scan_{form}")(path)
        fit, batches, sums = best(
            lambda path=path: lm("y ~ x1 + x2 + x3 + x4 + x5", path).tidy(),
            lambda query=query: sum(frame.height for frame in query.collect_batches()),
            lambda query=query: query.sum().collect(engine="streaming"),
        )
        print(
            f"  {form}, {data.height:,} x 6: {fit:.2f} s. Taking its batches: {batches:.2f} s ({fit / batches:.2f}x). "
            f"Summing its columns: {sums:.2f} s ({fit / sums:.2f}x)."
        )


def spark(folder: Path, options: argparse.Namespace) -> None:
    """5M x 10 on local[2], against MLlib's LinearRegression with p-values in the same session"""
    from pyspark.ml.feature import VectorAssembler
    from pyspark.ml.regression import LinearRegression

    sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))
    from support.clusters import local_spark

    numeric(int(5_000_000 * options.size), 10).write_parquet(path := folder / "data.parquet")
    with local_spark(memory="3g") as session:
        frame, answers = session.read.parquet(str(path)), {}

        def with_linmod() -> None:
            answers["linmod"] = np.roll(lm("y ~ .", frame).tidy()["std_error"], -1)

        def with_mllib() -> None:
            vectors = VectorAssembler(inputCols=frame.columns[:-1], outputCol="features").transform(frame)
            summary = LinearRegression(labelCol="y", solver="normal").fit(vectors).summary
            answers["mllib"], answers["p"] = summary.coefficientStandardErrors, summary.pValues

        for place in ("Parquet", "cached"):
            ours, theirs = best(with_linmod, with_mllib)
            np.testing.assert_allclose(answers["linmod"], answers["mllib"], rtol=1e-6)
            print(f"  {place}, {frame.count():,} rows: {ours:.2f} s. MLlib: {theirs:.2f} s ({theirs / ours:.1f}x).")
            frame.cache().count()


def groups(folder: Path, options: argparse.Namespace) -> None:
    """lm_by with tidy() on 1,000 shuffled groups of 1,000 rows, against a loop of R's lm"""
    count = max(int(1000 * options.size), 1)
    data = numeric(count * 1000, 3).with_columns(g=np.random.default_rng(1).permutation(count * 1000) % count)
    (ours,) = best(lambda: lm_by("y ~ x1 + x2 + x3", data, by="g").tidy())
    print(f"  {count:,} groups: {ours:.3f} s.")
    if not options.rscript:
        print("  There is no Rscript on PATH. Name one with --rscript.")
        return
    data.write_csv(folder / "data.csv")
    (folder / "loop.R").write_text(R_LOOP % REPEATS)
    output = subprocess.check_output([options.rscript, folder / "loop.R", folder / "data.csv"], text=True)
    bare, with_tests, *estimates = map(float, output.split())
    np.testing.assert_allclose(lm_by("y ~ x1 + x2 + x3", data, by="g").tidy()["estimate"][:4], estimates, rtol=1e-9)
    print(f"  R: {bare:.2f} s ({bare / ours:.1f}x); with summary(), {with_tests:.2f} s ({with_tests / ours:.1f}x).")


def main() -> None:
    figures = {figure.__name__: figure for figure in (memory, billion, scan, spark, groups)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"any of {', '.join(figures)}; by default, all")
    parser.add_argument("--size", type=float, default=1.0, help="the share of the full size, such as 0.1")
    parser.add_argument("--rscript", default=shutil.which("Rscript"))
    options = parser.parse_args()
    if unknown := set(options.names) - set(figures):
        parser.error(f"there is no figure called {min(unknown)}")
    for name in options.names or figures:
        print(f"{name}: {figures[name].__doc__}", flush=True)
        with tempfile.TemporaryDirectory() as folder:
            figures[name](Path(folder), options)


if __name__ == "__main__":
    main()
