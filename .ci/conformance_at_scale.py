"""Put recorded cases' coefficients, standard errors and refusals through tiny batches, Dask and Spark."""

import argparse
import contextlib
import functools
import json
import runpy
import sys
import warnings
from pathlib import Path
from unittest import mock

import linmod

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))
from support.clusters import local_dask, local_spark

EVERY = {"batches": 1, "dask": 1, "spark": 4}  # a job on Spark takes too long to run them all


@contextlib.contextmanager
def batches():
    with mock.patch("linmod.data.memory.BATCH_ROWS", 3):
        yield lambda frame: frame.lazy()


@contextlib.contextmanager
def dask():
    import dask.dataframe as dd
    from dask import config

    config.set({"dataframe.convert-string": False})  # which would turn the dates into text
    with local_dask() as cluster, cluster.get_client():
        yield lambda frame: dd.from_pandas(frame.to_pandas(date_as_object=True), npartitions=3)


@contextlib.contextmanager
def spark():
    with local_spark() as session:
        yield lambda frame: session.createDataFrame(frame.rows(), frame.columns).cache()


def is_wanted(check, groups):
    if groups:
        return check["group"] in groups
    return {method for method, _ in check["calls"]} <= {"update", "tidy"} and "against" not in check


def fault(case, check, data, differs):
    try:
        result = linmod.lm(case["formula"], data, **case["options"])
        for method, arguments in check["calls"]:
            result = getattr(result, method)(**arguments)
    except linmod.LinmodError as error:
        return None if all(word in str(error) for word in check.get("error", ["\0"])) else f"refused: {error}"
    return "expected a LinmodError" if "error" in check else differs(result, check)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="has check.py, and by default cases.jsonl and data/")
    parser.add_argument("--dir", default=".", help="a subfolder with other cases and their data")
    parser.add_argument("--groups", nargs="+", help="run every check of these groups, whatever it calls")
    parser.add_argument("--ways", nargs="+", choices=EVERY, default=EVERY)
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    differs, folder = runpy.run_path(str(options.folder / "check.py"))["differs"], options.folder / options.dir
    cases = map(json.loads, Path(folder, "cases.jsonl").read_text("utf-8").splitlines())
    checks = [(case, check) for case in cases for check in case["checks"] if is_wanted(check, options.groups)]
    failures = 0
    for way in options.ways:
        chosen, failed = checks[:: EVERY[way]], 0
        with {"batches": batches, "dask": dask, "spark": spark}[way]() as hold:
            data = functools.cache(lambda name, hold=hold: hold(linmod.read(Path(folder, "data", f"{name}.csv"))))
            for case, check in chosen:
                if problem := fault(case, check, data(case["data"]), differs):
                    failed += 1
                    print(f"{way} {case['id']}: {case['formula']} {check['calls']}\n  {problem}")
        print(f"{way} {len(chosen) - failed}/{len(chosen)}", flush=True)
        failures += failed
    return int(bool(failures) or not checks)


if __name__ == "__main__":
    sys.exit(main())
