import csv
import io

from hypothesis import given, settings
from hypothesis import strategies as st

from linmod.data.files.formats.chunks import cut_rows, is_even

cells = st.text('ab,"\n', max_size=30)


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(st.lists(cells, min_size=3, max_size=3), min_size=2, max_size=20), st.integers(0), st.booleans())
def test_evenness_and_cutting_agree_with_the_csv_module(rows, index, move_a_cell):
    if move_a_cell:
        index %= len(rows)
        rows[index - 1].append(rows[index].pop())
    file = io.StringIO()
    csv.writer(file).writerows(rows)
    data = file.getvalue().encode()
    assert is_even(data, ",", 3) == is_even(data[:-2], ",", 3) == (not move_a_cell)
    blocks = cut_rows(io.BufferedReader(io.BytesIO(data)), 16)
    assert [row for block, _ in blocks for row in csv.reader(io.StringIO(block.decode(), newline=""))] == rows
