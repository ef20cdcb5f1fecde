import json

import pytest


def test_names_and_rows(run, folder):
    (folder / "line.txt").write_text("1 3\n2 5\n3 7.5\n4 9\n5 99\n")
    assert "no column names" in run("fit", "line.txt", "y ~ x", status=1).err
    fitted = run("fit", "line.txt", "y ~ x", "--names", "x,y", "--rows", "4", "--format", "json")
    assert json.loads(fitted.out)["coefficients"][1]["estimate"] == pytest.approx(10.25 / 5)


def test_what_was_left_out_is_said_once(run, folder):
    (folder / "line.csv").write_text("# Station 7\nx,y\ncm,kg\n1,3\n2,5\n4,7\n\nSource: us\n")
    fitted, listed = run("fit", "line.csv", "y ~ x"), run("columns", "line.csv")
    assert fitted.err.count("\n") == 1
    assert not listed.err
    for row in ('"# Station 7"', '"cm kg"', '"Source: us"'):
        assert fitted.err.count(row) == listed.out.count(row) == 1
