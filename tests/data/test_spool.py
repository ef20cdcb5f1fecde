import tempfile
from concurrent.futures import ThreadPoolExecutor

import pytest

from linmod.data import spool
from linmod.errors import DataError


def test_pieces_come_back_in_any_thread(monkeypatch):
    monkeypatch.setattr(spool, "MEMORY_BYTES", 5000)
    pieces = [bytes([number]) * (number % 7 * 999) for number in range(100)]
    kept = spool.Spool(pieces)
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(list, [kept] * 8)) == [pieces] * 8


def test_no_place_for_the_file(monkeypatch, tmp_path):
    monkeypatch.setattr(spool, "MEMORY_BYTES", 0)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "absent"))
    with pytest.raises(DataError, match="TMPDIR"):
        spool.Spool([b"rows"])
