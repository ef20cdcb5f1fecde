"""What `references/contrasts.R` recorded."""

import json
from pathlib import Path

RECORDED = json.loads((Path(__file__).parents[1] / "references" / "contrasts.json").read_text("utf-8"))
DATA, CASES = RECORDED["data"], RECORDED["cases"]


def answer(model, case):
    return getattr(model, case["method"])(**case["arguments"])
