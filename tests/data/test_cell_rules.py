import subprocess
import sys

import pytest

from linmod.data.cell_rules import refuse_stray_cells
from linmod.data.codes import encode_list
from linmod.errors import DataError


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["1.5", None, "2", "<0.5"], 'mostly numbers, but has "<0.5" in row 4'),
        (["1.5", "?", "2"], r'"\?" in row 2'),
        ([f"${n},200" for n in range(1, 7)], r'"\$1,200" in row 1'),
        ([f"0{n}/01/2024" for n in range(1, 7)], '"01/01/2024" in row 1'),
    ],
)
def test_text_that_was_meant_as_numbers(cells, message):
    with pytest.raises(DataError, match=rf'Column "body mass" .*{message}.*factor\(`body mass`\)'):
        refuse_stray_cells("body mass", encode_list(cells))


@pytest.mark.parametrize(
    "cells", [["a", "A"], ["1", "2", "3"], ["1", "a", "b"], ["<30", "30-50", ">50"], ["5%", "10%"] * 4, [None], []]
)
def test_other_text_is_the_users_choice(cells):
    assert refuse_stray_cells("x", encode_list(cells)) is None


def test_imports_stay_light(tmp_path):
    path = tmp_path / "data.csv"
    path.write_text("y,g\n1,a")
    script = f"""
import sys, linmod.data.cell_rules
assert "polars" not in sys.modules
before = set(sys.modules)
import linmod.data.files
linmod.data.files.open_files({str(path)!r}).select({{"y": "y", "g": "g"}})
heavy = {{"charset_normalizer", "pandas", "pyarrow", "pyreadstat", "python_calamine", "rdata"}}
print(*(sys.modules.keys() - before) & heavy)
"""
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, check=True).stdout.strip() == b""
