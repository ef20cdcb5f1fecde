"""Whether a model's assumptions hold, which fault is the likeliest cause of the others, and what would cure it.

`residual_pass` reads the rows once, and keeps a `sample` of them. Each check makes a `Finding` of that `Examination`,
with some `remedies`. `diagnosis` orders the cautions, and tries the remedies.
"""

from linmod.inference.checks.diagnosis import check
from linmod.inference.checks.remedies import Remedy
from linmod.inference.checks.results import Check, Checks

__all__ = ["Check", "Checks", "Remedy", "check"]
