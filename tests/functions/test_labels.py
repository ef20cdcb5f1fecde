import random
import subprocess
import sys
from datetime import date, datetime, timedelta, timezone

import numpy as np
import pytest
from support.expression_cases import REFERENCE, floats

from linmod.functions import label_of, sort_levels


@pytest.mark.parametrize("expected", REFERENCE["collation"], ids=range(len(REFERENCE["collation"])))
def test_text_sorts_as_in_r(expected):
    assert list(sort_levels(random.Random(1).sample(expected, len(expected)), "text")) == expected


def test_numbers_sort_as_numbers():
    assert sort_levels(["10", "1e+05", "-Inf", "2", "-3"], "number") == ("-Inf", "-3", "2", "10", "1e+05")


def test_numbers_are_spelt_as_in_r():
    assert [label_of(number) for number in floats(REFERENCE["spelling"]["numbers"])] == REFERENCE["spelling"]["labels"]


@pytest.mark.parametrize(
    ("value", "label"),
    [
        (True, "TRUE"),
        (np.False_, "FALSE"),
        (100000, "100000"),
        (-0.0, "0"),
        (np.float32(0.1), "0.1"),
        (date(2024, 2, 29), "2024-02-29"),
        (np.datetime64("2024-02-29"), "2024-02-29"),
        (datetime(2024, 2, 29, 1, 30, 0, 250000), "2024-02-29 01:30:00.25"),
        (datetime(2024, 2, 29, 3, tzinfo=timezone(timedelta(hours=1))), "2024-02-29 03:00:00"),
    ],
)
def test_python_values_are_spelt_as_levels(value, label):
    assert label_of(value) == label


def test_ascii_labels_need_no_collation_table():
    script = "import sys, linmod.functions as e; e.sort_levels(['b', 'A'], 'text'); sys.exit('pyuca' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0
