"""Count correct digits on NIST's certified regression sets, for linmod, R and statsmodels."""

import argparse
import re
import subprocess
import warnings
from pathlib import Path

import numpy as np
import statsmodels.api as sm

import linmod

HEADER_LINES = 60


def read(path: Path) -> tuple[str, dict[str, np.ndarray], np.ndarray]:
    """A set's formula and data, and its certified estimates and standard errors."""
    header = "\n".join(path.read_text().splitlines()[:HEADER_LINES])
    parameters = np.array(re.findall(r"^\s+B(\d+)\s+(\S+)\s+(\S+)\s*$", header, re.MULTILINE), float)
    y, *predictors = np.loadtxt(path, skiprows=HEADER_LINES, unpack=True)
    data = {"y": y, **{f"x{j}": values for j, values in enumerate(predictors, 1)}}
    terms = "." if len(predictors) > 1 else f"poly(x1, {parameters[-1, 0]:.0f}, raw = TRUE)"
    return f"y ~ {terms}{' - 1' if parameters[0, 0] else ''}", data, parameters[:, 1:]


def with_r(rscript: str, path: Path, formula: str, names: list[str]) -> np.ndarray:
    code = (
        f"m <- lm({formula}, read.table({path.as_posix()!r}, skip = {HEADER_LINES}, col.names = c{tuple(names)}));"
        "cat(sprintf('%.17g', t(cbind(coef(m), sqrt(diag(vcov(m)))))))"
    )
    printed = subprocess.run([rscript, "-e", code], check=True, capture_output=True, text=True).stdout
    return np.array(printed.replace("NA", "nan").split(), float).reshape(-1, 2)


def digits(got: np.ndarray, certified: np.ndarray) -> str:
    """For the worst estimate and the worst standard error. Where the certified value is 0 the error is absolute."""
    errors = np.abs(got - certified) / np.where(certified, np.abs(certified), 1)
    worst = np.nan_to_num(errors, nan=1).max(axis=0).clip(1e-15, 1)
    return " / ".join(f"{abs(np.log10(error)):.1f}" for error in worst)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="holds the linear least-squares .dat files, at any depth")
    parser.add_argument("--rscript", default="Rscript")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    print("| Set | linmod | R | statsmodels |\n|---|--:|--:|--:|")
    for path in sorted(options.folder.rglob("*.dat")):
        if "Linear Least Squares" not in path.read_text():
            continue
        formula, data, certified = read(path)
        model = linmod.lm(formula, data)
        table, peer = model.tidy(), sm.OLS(data["y"], np.asarray(model.model_matrix())).fit()
        results = [
            np.column_stack([table["estimate"], table["std_error"]]),
            with_r(options.rscript, path, formula, list(data)),
            np.column_stack([peer.params, peer.bse]),
        ]
        print(f"| {path.stem} |", " | ".join(digits(result, certified) for result in results), "|")


if __name__ == "__main__":
    main()
