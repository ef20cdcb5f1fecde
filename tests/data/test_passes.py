import operator
from functools import partial

import pytest

from linmod.data import open_data
from linmod.data.passes import Pass, replayed, run, together
from linmod.errors import DataError


@pytest.fixture
def source():
    return open_data({"x": [1.0, 2.0, 6.0]}).select({"x": "x"})


def total(source):
    return source.reduce(lambda batch: batch.columns["x"].sum(), operator.add)


def sum_of_squares(source):
    mean = total(source) / source.rows
    return sum(source.map(lambda batch: ((batch.columns["x"] - mean) ** 2).sum()))


def count():
    return (yield Pass(lambda batch: batch.rows, operator.add))


def test_generators_and_replayed_functions_share_their_passes(source, monkeypatch):
    passes, reduce = [], source.reduce
    monkeypatch.setattr(source, "reduce", lambda *wanted: passes.append(wanted) or reduce(*wanted))
    plans = [replayed(sum_of_squares, source), count(), replayed(total, source)]
    assert run(together(plans), source) == [14, 3, 9]
    assert len(passes) == 2


def test_an_error_given_as_an_answer_is_raised_in_the_computation(source):
    plan = replayed(partial(pytest.raises, DataError, total), source)
    next(plan)
    with pytest.raises(StopIteration):
        plan.send(DataError("A bad row."))
