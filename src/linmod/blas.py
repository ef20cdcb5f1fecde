"""Holding BLAS to one thread, while linmod's own threads have the cores or the work is too small to share."""

from __future__ import annotations

import functools
import os
import sys
import threading
from typing import Any

_WITH_SMALL_KERNELS = frozenset({"SkylakeX", "Cooperlake", "SapphireRapids"})


@functools.cache
def _blas_libraries(with_scipy: bool) -> Any:
    """The search takes milliseconds, so it is repeated only once SciPy has loaded a BLAS of its own."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


@functools.cache
def has_small_matrix_kernels() -> bool:
    """Whether BLAS multiplies small matrices where they lie, as OpenBLAS does with AVX-512, instead of packing them."""
    libraries = _blas_libraries(with_scipy="scipy.linalg" in sys.modules).info()
    return any(library.get("architecture") in _WITH_SMALL_KERNELS for library in libraries)


def _hand_back_control(libraries: Any) -> None:
    """Once a thread has set OpenBLAS's limit, threadpoolctl 3.8 ignores all others until it leaves a `with` block.

    Passes end in any order and on any thread, so they cannot hold such a block open. This one changes no limit.
    """
    with libraries.limit():
        pass


class _SerialBlas:
    """Holds BLAS to one thread. The setting belongs to the process, so the first in saves it and the last restores."""

    def __init__(self) -> None:
        self._lock = threading.RLock()  # the garbage collector may close an abandoned pass at any moment
        self._users = 0
        self._libraries: Any = None
        self._limit: Any = None

    def __enter__(self) -> None:
        with self._lock:
            self._users += 1
            if self._limit is None:
                self._libraries = _blas_libraries(with_scipy="scipy.linalg" in sys.modules)
                self._limit = self._libraries.limit(limits=1)
                _hand_back_control(self._libraries)

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._users = max(self._users - 1, 0)
            if self._users == 0 and self._limit is not None:
                self._limit.restore_original_limits()
                _hand_back_control(self._libraries)
                self._limit = None

    def after_fork(self) -> None:
        """The threads that were using it do not exist in the child."""
        self._lock = threading.RLock()
        self._users = 0
        self.__exit__()


serial_blas = _SerialBlas()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=serial_blas.after_fork)
