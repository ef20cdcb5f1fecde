"""What `references/means.R` recorded, and how to compare a table with it."""

import datetime as dt
import json
from pathlib import Path

import numpy as np

RECORDED = json.loads((Path(__file__).parents[1] / "references" / "means.json").read_text("utf-8"))
DATA = RECORDED["data"] | {"day": [dt.date.fromisoformat(day) for day in RECORDED["data"]["day"]]}


def describe(case):
    parts = (case.get("method"), case["formula"], *case["options"].values(), *case.get("arguments", {}).values())
    return " ".join(str(part) for part in parts if part)


def assert_table(table, expected, *, tolerance=1e-8, tukey=False):
    """R's `ptukey` is good to about 1e-8 for these sizes, and its `qtukey` stops within 1e-4."""
    for name, values in expected.items():
        if isinstance(values[0], str):
            assert table[name].tolist() == values, name
            continue
        absolute = 1e-300 if name == "p_value" else tolerance * 1e-2
        if tukey and name in ("p_value", "conf_low", "conf_high"):
            absolute = 2e-8 if name == "p_value" else 1e-4 * np.nanmax(table["std_error"], initial=0)
        relative = tolerance * (100 if name == "p_value" else 1)
        np.testing.assert_allclose(table[name].astype(float), np.array(values, float), relative, absolute, err_msg=name)
