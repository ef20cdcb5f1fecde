import numpy as np
import polars as pl
import pytest
from support.source_reading import contents, select

from linmod.data import attach, convert, memory
from linmod.errors import DataError


@pytest.fixture(params=["memory", "converted", "stream"])
def source(request, monkeypatch):
    monkeypatch.setattr(memory, "BATCH_ROWS", 300)
    if request.param == "converted":
        return convert(select({"x": range(1000), "b": [0] * 1000}), {"b": "logical"})
    return select((dict if request.param == "memory" else pl.LazyFrame)({"x": range(1000)}))


def test_values_line_up_and_stay_as_they_were(source):
    weights = np.arange(1000.0)
    attached = attach(source, "weights", weights)
    weights += 1
    assert attached.kinds["weights"] == "float"
    assert contents(attached)["weights"] == list(range(1000))
    sample = attached.sample().columns
    assert (sample["weights"] == sample["x"]).all()
    assert "weights" not in source.kinds


@pytest.mark.parametrize("length", [0, 999, 1001])
def test_the_length_is_checked(source, length):
    with pytest.raises(DataError, match=f"'weights' has {length:,} values"):
        contents(attach(source, "weights", [1] * length))
