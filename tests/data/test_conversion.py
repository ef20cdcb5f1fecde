import datetime as dt
import pickle

import numpy as np
import pytest
from support.source_reading import contents, select

from linmod.data import convert
from linmod.errors import DataError

pytestmark = pytest.mark.usefixtures("any_size")
DAYS = (dt.date(2024, 2, 26) - dt.date(1970, 1, 1)).days


def converted(values, kind):
    source = pickle.loads(pickle.dumps(convert(select({"x": values}, factors=["x"]), {"x": kind})))
    assert source.kinds == {"x": kind}
    return contents(source)["x"]


@pytest.mark.parametrize(
    ("values", "kind", "expected"),
    [
        (["2024-02-26", None, "NA"], "date", [DAYS, None, None]),
        (["2024-02-26", "2024-02-26 01:00+01:00", "1970-01-01T00:01Z"], "timestamp", [DAYS * 86400] * 2 + [60]),
        ([dt.date(2024, 2, 26)], "timestamp", [DAYS * 86400]),
        ([dt.datetime(2024, 2, 26)], "date", [DAYS]),
        (["3", " 1e-2", None], "float", [3, 0.01, None]),
        ([True, False], "integer", [1, 0]),
        (["TRUE", "false", "1", None], "logical", ["TRUE", "FALSE", "TRUE", None]),
        ([0, 1.0, None], "logical", ["FALSE", "TRUE", None]),
        ([3.0, 0.1, None, 100000, 3], "text", ["3", "0.1", None, "100000", "3"]),
        (np.array([0.1], np.float32), "ordered", ["0.1"]),
        ([True], "categorical", ["TRUE"]),
        ([dt.date(2024, 2, 26)], "text", ["2024-02-26"]),
        *[([None] * 3, kind, [None] * 3) for kind in ("date", "duration", "logical", "text")],
        *[([""], kind, [None]) for kind in ("float", "timestamp", "duration", "logical")],
    ],
)
def test_conversions(values, kind, expected):
    assert converted(values, kind) == expected


@pytest.mark.parametrize(
    ("value", "kind", "shown"),
    [
        ("wet", "float", "'wet'"),
        ("1_0", "float", "'1_0'"),
        ("2024-02-30", "date", "'2024-02-30'"),
        (2024, "date", "2024"),
        (2, "logical", "2"),
        (dt.date(2024, 2, 26), "float", "2024-02-26"),
    ],
)
def test_errors_name_the_column_value_and_row(value, kind, shown):
    with pytest.raises(DataError, match=f"'x' has {shown} in row 3"):
        converted([None, None, value], kind)


def test_nothing_to_convert():
    source = select({"x": [1], "g": ["a"], "w": [1]})
    assert convert(source, {"x": "float32", "g": "ordered", "y": "date"}) is source
