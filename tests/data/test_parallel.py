import itertools
import threading
import time
from types import SimpleNamespace

import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from linmod.data import parallel
from linmod.data.parallel import map_ordered


@pytest.fixture(autouse=True)
def three_threads(monkeypatch):
    monkeypatch.setattr(parallel, "thread_count", lambda: 3)


def blas_threads(_=None):
    return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}


def test_results_keep_their_order():
    assert list(map_ordered(lambda n: time.sleep(n % 3 / 1000) or n, range(30))) == list(range(30))
    assert list(map_ordered(abs, [])) == []


def test_items_run_together():
    barrier = threading.Barrier(3, timeout=10)
    assert sorted(map_ordered(lambda _: barrier.wait(), range(3))) == [0, 1, 2]


def test_one_item_runs_in_the_calling_thread():
    assert list(map_ordered(lambda _: threading.get_ident(), [0])) == [threading.get_ident()]


def test_the_calling_thread_is_one_of_the_workers():
    barrier = threading.Barrier(3, timeout=10)
    threads = [ident for _, ident in map_ordered(lambda _: (barrier.wait(), threading.get_ident()), range(3))]
    assert threading.get_ident() in threads


def test_the_first_error_is_raised_whichever_thread_meets_it():
    def fail(item):
        time.sleep(0.05 * (item == 0))
        raise ValueError(item)

    with pytest.raises(ValueError, match=r"^0$"):
        list(map_ordered(fail, range(9)))


def test_look_ahead_is_bounded():
    items = itertools.count()
    results = map_ordered(abs, items)
    next(results)
    assert next(items) <= 8
    results.close()


@pytest.mark.parametrize("error", [TimeoutError, KeyboardInterrupt])
def test_an_error_stops_an_endless_pass(error):
    def fail(item):
        raise error(item)

    # An interrupt does not wait for its turn.
    with pytest.raises(error, match=r"^\d$" if error is KeyboardInterrupt else r"^0$"):
        list(map_ordered(fail, itertools.count()))


def test_workers_inherit_numpy_settings():
    with np.errstate(divide="ignore"):
        assert set(map_ordered(lambda _: np.geterr()["divide"], range(4))) == {"ignore"}


def test_blas_is_held_until_the_last_pass_ends():
    if not blas_threads():
        pytest.skip("this BLAS has no thread setting")
    with threadpool_limits(2, "blas"):
        first = map_ordered(blas_threads, range(9))
        second = map_ordered(lambda _: list(map_ordered(blas_threads, range(2))), range(9))
        assert (next(first), next(second)) == ({1}, [{1}, {1}])
        list(first)
        assert blas_threads() == {1}
        del second
        assert blas_threads() == {2}


@pytest.mark.parametrize(("own_seconds", "offered"), [(1, []), (3, [0, 1, 2, 3, 4, 5])])
def test_the_pool_waits_while_a_reader_fills_the_other_cores(monkeypatch, own_seconds, offered):
    """Of three seconds of processor time for each item, the calling thread takes its share, or all."""
    clocks = SimpleNamespace(
        thread_time=itertools.count(0, own_seconds).__next__, process_time=itertools.count(0, 3).__next__
    )
    monkeypatch.setattr(parallel, "time", clocks)
    left, on_pool = [], parallel._map_on_pool
    monkeypatch.setattr(parallel, "_map_on_pool", lambda function, items: left.extend(items) or on_pool(function, left))
    assert list(map_ordered(lambda item: (item, blas_threads() - {1}), range(6), True)) == [
        (n, set()) for n in range(6)
    ]
    assert left == offered
