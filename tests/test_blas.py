from concurrent.futures import ThreadPoolExecutor

import pytest
import scipy.linalg  # noqa: F401 - loads the second BLAS
from threadpoolctl import threadpool_info, threadpool_limits

from linmod.blas import serial_blas


def threads():
    return {library["num_threads"] for library in threadpool_info() if library["user_api"] == "blas"}


@pytest.fixture
def usual():
    if (found := threads()) <= {1}:
        pytest.skip("BLAS has one thread anyway")
    return found


def test_overlapping_passes_restore_the_limit(usual):
    with ThreadPoolExecutor(1) as other:
        with serial_blas:
            other.submit(serial_blas.__enter__).result()
        assert threads() == {1}
        other.submit(serial_blas.__exit__).result()
        assert threads() == usual


def test_another_thread_can_set_its_own_limit_afterwards(usual):
    def limited():
        with threadpool_limits(1):
            return threads()

    with serial_blas:
        pass
    with ThreadPoolExecutor(1) as other:
        assert other.submit(limited).result() == {1}
    assert threads() == usual
