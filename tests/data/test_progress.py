import io
import sys

import pytest

from linmod.data import progress


class Terminal(io.StringIO):
    def isatty(self):
        return True


@pytest.mark.parametrize(
    ("stream", "delay", "shown"), [(Terminal, 0, True), (Terminal, 60, False), (io.StringIO, 0, False)]
)
@pytest.mark.parametrize("total", [None, 3000])
def test_only_long_passes_on_a_terminal_show_a_bar(monkeypatch, capsys, stream, delay, shown, total):
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(progress, "DELAY", delay)
    monkeypatch.setattr(sys, "stderr", stream())
    assert list(progress.track([(1000, "a"), (2000, "b")], total)) == ["a", "b"]
    written = sys.stderr.getvalue()
    assert "3,000 rows" in written if shown else not written
    assert not capsys.readouterr().out
