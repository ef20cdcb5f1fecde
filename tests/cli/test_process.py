"""The command as a process of its own."""

import os
import signal
import subprocess
import sys
from pathlib import Path
from subprocess import PIPE

import pytest

from linmod import lm

COMMAND = [sys.executable, "-m", "linmod"]
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs signals and /dev")


@pytest.fixture
def predicting():
    """A process that has begun to write more than a pipe can hold."""
    lm("y ~ x", {"x": [0, 1, 2], "y": [1, 4, 5]}).save("model.json")
    Path("new.csv").write_text("x\n" + "1.5\n" * 200_000)
    with subprocess.Popen([*COMMAND, "predict", "model.json", "new.csv"], stdout=PIPE, stderr=PIPE) as process:
        assert process.stdout.readline() == b"x,fit\n"
        yield process


@posix_only
def test_a_closed_pipe_ends_it_quietly(predicting):
    predicting.stdout.close()
    assert (predicting.stderr.read(), predicting.wait()) == (b"", 141)


@posix_only
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_it_quietly(number, predicting):
    predicting.send_signal(number)
    assert (predicting.communicate()[1], predicting.returncode) == (b"", 128 + number)


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
def test_a_full_disk_is_an_error():
    with Path("/dev/full").open("wb") as full:
        result = subprocess.run([*COMMAND, "columns", "mites.csv"], stdout=full, stderr=PIPE, text=True)
    assert (result.returncode, result.stderr) == (1, "Error: No space left on device.\n")


@pytest.mark.parametrize(("form", "expected"), [("text", rb"g\u68ee"), ("csv", "g森".encode())])
def test_a_console_that_is_not_utf_8(form, expected):
    data = "y,g\n1,a\n2,a\n4,森\n6,森\n".encode()
    environment = os.environ | {"PYTHONIOENCODING": "cp1252"}
    assert expected in subprocess.check_output(
        [*COMMAND, "fit", "-", "y~g", "--format", form], input=data, env=environment
    )


@posix_only
def test_redirected_input_is_not_replaced():
    before = Path("mites.csv").read_bytes()
    with Path("mites.csv").open("rb") as data:
        result = subprocess.run([*COMMAND, "fit", "-", "abundance~1", "--save", "mites.csv"], stdin=data, stderr=PIPE)
    assert b"is an input" in result.stderr
    assert Path("mites.csv").read_bytes() == before


def test_a_warning_is_one_plain_line(run):
    result = run("fit", "mites.csv", "abundance ~ abundance + Topo")
    assert result.err == "Warning: The response abundance is also a predictor; that term was dropped.\n"


def test_closed_streams_are_empty_ones(run, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("sys.stdin", None)
        patch.setattr("sys.stdout", None)
        assert run("columns", "mites.csv").err == ""
        assert "standard input is empty" in run("columns", "-", status=1).err
        sys.stdin.close()
        sys.stdout.close()
