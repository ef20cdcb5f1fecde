import pytest

from linmod.data import memory


@pytest.fixture
def streaming(monkeypatch):
    """Makes a few hundred rows too many to hold."""
    monkeypatch.setattr(memory, "BATCH_ROWS", 128)
    monkeypatch.setattr(memory, "HELD_CELLS", 1000)


@pytest.fixture(params=["memory", "held", "streamed"])
def hold(request, monkeypatch):
    """Gives a frame as it is, as a stream that is small enough to keep, or as one that is not."""
    if request.param == "memory":
        return lambda frame: frame
    monkeypatch.setattr(memory, "BATCH_ROWS", 128)
    if request.param == "streamed":
        monkeypatch.setattr(memory, "HELD_CELLS", 10)
    return lambda frame: frame.lazy()
