"""What is passed on to other people names the data's files, and never their folders."""

import json
from pathlib import Path

import pytest

from linmod import lm, load
from linmod.cli import main
from linmod.saving.encoding import checksum


@pytest.fixture
def folder(tmp_path):
    (folder := tmp_path / "secret, hidden").mkdir()
    for name in ("a.csv", "b.csv"):
        (folder / name).write_text("x,y\n1,2\n2,7\n3,1\n4,8\n")
    return folder


def is_private(path):
    return not any(word in path.read_text("utf-8") for word in ("secret", ", hidden"))


@pytest.mark.parametrize("names", [["a.csv"], ["*.csv"], ["a.csv", "b.csv"]])
def test_saved_models_and_reports(folder, names):
    model = lm("y ~ x", [folder / name for name in names])
    model.save(folder / "model.json")
    model.report(folder / "page.html")
    assert json.loads((folder / "model.json").read_bytes())["data"] == ", ".join(names)
    assert str(load(folder / "model.json").summary()) == str(model.summary())
    assert is_private(folder / "model.json")
    assert is_private(folder / "page.html")


def test_the_command_in_a_report(folder):
    with pytest.raises(SystemExit):
        main(["report", str(folder / "a.csv"), "y ~ x", f"--output={folder / 'page.html'}"])
    assert "linmod report a.csv" in (folder / "page.html").read_text("utf-8")
    assert is_private(folder / "page.html")


@pytest.mark.parametrize("path", ["/secret/a.csv", r"C:\secret\a.csv"])
def test_a_model_of_format_1_is_saved_without_its_folders(path, tmp_path):
    saved = sorted((Path(__file__).parents[1] / "saving" / "version_1").glob("*.json"))
    document = next(each for file in saved if "sha256" in (each := json.loads(file.read_bytes()))) | {"data": path}
    (tmp_path / "old.json").write_text(json.dumps(document | {"sha256": checksum(document)}))
    load(tmp_path / "old.json").save(tmp_path / "new.json")
    assert json.loads((tmp_path / "new.json").read_bytes())["data"] == "a.csv"
