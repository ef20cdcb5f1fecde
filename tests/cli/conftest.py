import shutil
from pathlib import Path
from typing import NamedTuple

import pytest

import linmod
from linmod.cli import main


class Result(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """The working folder, with mites.csv in it."""
    shutil.copy(Path(linmod.__file__).parent / "datasets" / "mites.csv", tmp_path)
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def run(capsysbinary):
    """Runs the command in this process, and checks its exit status."""

    def command(*arguments, status=0):
        with pytest.raises(SystemExit) as end:
            main(arguments)
        out, err = capsysbinary.readouterr()
        result = Result(end.value.code, out.decode(errors="surrogateescape"), err.decode())
        assert result.status == status, result.err
        return result

    return command
