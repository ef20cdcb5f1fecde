import pytest

from linmod.data import memory
from linmod.data.adapters import memory_datasets


@pytest.fixture
def tiny_batches(monkeypatch):
    """Makes a few rows behave as large data does."""
    monkeypatch.setattr(memory, "BATCH_ROWS", 2)
    monkeypatch.setattr(memory_datasets, "COPIED_CELLS", 1)


@pytest.fixture(params=["small", "large"])
def any_size(request):
    if request.param == "large":
        request.getfixturevalue("tiny_batches")
