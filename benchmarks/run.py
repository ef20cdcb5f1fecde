"""Time linmod and its peers side by side on seeded data, and check that their answers agree.

Each contender runs in a process of its own. The time is the best of its repeats; the memory is the most that the
process grows, beyond its data, during the first. A peer that is far behind another is stopped.
"""

import argparse
import json
import re
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path
from typing import NamedTuple

import data
import numpy as np
import psutil
import worker
from cases import CASES
from work import RCode

import linmod

HERE = Path(__file__).parent
START_UP = "linmod fit, whole process"
AGREEMENT = 1e-5
FAR_BEHIND, LEAST_PATIENCE = 2, 10.0  # a peer is stopped after so many times the best peer's time, and so many seconds


class Result(NamedTuple):
    seconds: float
    megabytes: float = np.nan
    answer: tuple[float, ...] = ()
    was_stopped: bool = False


def measure(command: list[str], patience: float) -> Result:
    with tempfile.TemporaryFile("w+") as errors:
        child = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=errors, text=True)
        sizes, done, stopped, line = [], threading.Event(), threading.Event(), ""

        def watch() -> None:
            process, start = psutil.Process(child.pid), time.perf_counter()
            sizes.append(process.memory_info().rss)
            while not done.wait(0.004):
                sizes.append(process.memory_info().rss)
                if time.perf_counter() - start > worker.PAUSE + patience:
                    stopped.set()
                    child.kill()
                    return

        for line in child.stdout:
            if line == "ready\n":
                threading.Thread(target=watch, daemon=True).start()
            elif line == "ran\n":
                done.set()
        done.set()
        if child.wait() and stopped.is_set():
            return Result(patience, was_stopped=True)
        if child.returncode:
            errors.seek(0)
            raise RuntimeError(errors.read().strip()[-300:] or f"exit status {child.returncode}")
    found = json.loads(line)
    return Result(found["seconds"], (max(sizes) - sizes[0]) / 1e6, tuple(found["answer"]))


def run_case(name: str, options: argparse.Namespace) -> dict[str, Result]:
    results = {}
    with tempfile.TemporaryDirectory() as scratch:
        folder, code = Path(scratch, "data"), Path(scratch, "code.json")
        folder.mkdir()
        data.write(CASES[name].data.columns(options.most_rows), folder)
        for who, contender in CASES[name].contenders.items():
            if who != "linmod" and not re.search(options.peers, who):
                continue
            command = [sys.executable, str(HERE / "worker.py"), name, who, str(folder)]
            if isinstance(contender, RCode):
                limits = {
                    "pause": worker.PAUSE,
                    "seconds": worker.SECONDS,
                    "most_repeats": worker.MOST_REPEATS,
                    "too_slow": worker.TOO_SLOW_TO_REPEAT,
                }
                code.write_text(json.dumps(contender._asdict() | limits))
                command = [options.rscript, str(HERE / "worker.R"), str(folder), str(code)]
            best_peer = min((result.seconds for peer, result in results.items() if peer != "linmod"), default=np.inf)
            try:
                results[who] = measure(command, max(FAR_BEHIND * best_peer, LEAST_PATIENCE))
            except (RuntimeError, OSError) as error:
                if who == "linmod":
                    raise
                print(f"{name}: {who} could not run: {error}", file=sys.stderr)
    return results


def run_start_up(options: argparse.Namespace) -> dict[str, Result]:
    path, formula = Path(linmod.datasets.__file__).with_name("mites.csv").as_posix(), "abundance ~ WatrCont + Topo"
    imports = "import pandas, statsmodels.formula.api as smf"
    script = f"{imports}; print(smf.ols({formula!r}, pandas.read_csv({path!r})).fit().summary())"
    commands = {
        "linmod": [sys.executable, "-m", "linmod", "fit", path, formula],
        "statsmodels": [sys.executable, "-c", script],
        "imports alone": [sys.executable, "-c", "import numpy, polars, scipy.special"],
    }
    if shutil.which(options.rscript):
        commands["Rscript"] = [options.rscript, "-e", f"summary(lm({formula}, read.csv({path!r})))"]
    times = {who: [] for who in commands}
    for _ in range(10):
        for who, command in commands.items():
            start = time.perf_counter()
            subprocess.run(command, check=True, capture_output=True)
            times[who].append(time.perf_counter() - start)
    return {who: Result(min(each)) for who, each in times.items()}


def disagreements(results: dict[str, Result]) -> list[str]:
    own = results["linmod"].answer
    return [who for who, (_, _, its, _) in results.items() if not np.allclose(its, own[: len(its)], AGREEMENT, 0)]


def spell(result: Result) -> str:
    seconds = f"{result.seconds:.3g} s" if result.seconds >= 1 else f"{result.seconds * 1000:.3g} ms"
    if result.was_stopped:
        return f"over {seconds}"
    return seconds + (f", {result.megabytes:.0f} MB" if result.megabytes >= 10 else "")


def report(name: str, results: dict[str, Result]) -> tuple[float, float]:
    """Print a row of a Markdown table. Returns the speed-up and its target."""
    peers = sorted(results.keys() - {"linmod"}, key=lambda who: results[who].seconds)
    target, rival = (2.5, "statsmodels") if name == START_UP else (CASES[name].target, next(iter(peers), "linmod"))
    ratio = results[rival].seconds / results["linmod"].seconds
    others = "; ".join(f"{who} {spell(results[who]._replace(megabytes=0))}" for who in peers if who != rival)
    verdict = f"{target:g}x" + ("" if ratio >= target else " (missed)")
    cells = [
        name,
        spell(results["linmod"]),
        f"{rival} {spell(results[rival])}",
        f"{ratio:.{1 + (ratio < 1)}f}x",
        verdict,
        others,
    ]
    print("|", " | ".join(cells), "|", flush=True)
    return ratio, target


def draw(ratios: dict[str, tuple[float, float]], path: str) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(7, 1 + 0.22 * len(ratios)), layout="constrained")
    axes, (reached, targets) = figure.subplots(), np.array(list(ratios.values())).T
    axes.barh(list(ratios), reached - 1, left=1, color="#0072B2", label="measured")
    axes.plot(targets, range(len(ratios)), "|", color="#D55E00", markersize=11, markeredgewidth=2, label="target")
    axes.set(xscale="log", xlabel="Times faster than the fastest peer", ylim=(len(ratios) - 0.3, -0.7))
    axes.xaxis.set_major_formatter("{x:g}")
    axes.tick_params(axis="y", labelsize=8)
    axes.legend(frameon=False)
    figure.savefig(path, dpi=110)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pattern", nargs="?", default="", help="run only the rows whose name matches")
    parser.add_argument("--peers", default="", help="run only the peers whose name matches")
    parser.add_argument(
        "--rscript", default="Rscript", help="an Rscript with fixest, sandwich, lmtest, emmeans, jsonlite"
    )
    parser.add_argument("--most-rows", type=int, default=sys.maxsize, help="cut the data short, to try the scripts")
    parser.add_argument("--chart", help="write a chart of the speed-ups to this file")
    options = parser.parse_args()
    print("| Work | linmod | Fastest peer | Speed-up | Target | Other peers |\n|---|---|---|--:|---|---|")
    ratios, status = {}, 0
    for name in filter(re.compile(options.pattern).search, [*CASES, START_UP]):
        results = run_start_up(options) if name == START_UP else run_case(name, options)
        ratios[name] = report(name, results)
        for who in disagreements(results):
            print(f"{name}: {who} gives {results[who].answer}, linmod {results['linmod'].answer}", file=sys.stderr)
            status = 1
    if options.chart:
        draw(ratios, options.chart)
    return status


if __name__ == "__main__":
    sys.exit(main())
