"""Finding the table among comments, units, notes and totals."""

import warnings

import numpy as np
import pytest
import xlsxwriter

from linmod.errors import DataError, LinmodWarning

pytestmark = pytest.mark.usefixtures("_both_ways")

CLEAN = {"site": list("abcdefghij"), "x": [1, 2, 3, 4, 5, 6, 7, 8, 9, 10], "y": [2, 3, 7, 6, 11, 10, 15, 17, 16, 21]}
XY = {name: CLEAN[name] for name in "xy"}


def body(columns=CLEAN, separator=","):
    return "".join(separator.join(map(str, row)) + "\n" for row in zip(*columns.values(), strict=True))


def table(columns=CLEAN, separator=",", units=""):
    return separator.join(columns) + "\n" + units + body(columns, separator)


AROUND = {
    "comments": ("# Station 7\n# a,b,c\n#\n" + table(), CLEAN, '3 rows above the table, from "# Station 7"'),
    "many comments": ("# one, two; three\n" * 400 + table(separator="\t"), CLEAN, "400 rows above"),
    "names in a comment": ("# Station 7\n# x y\n" + body(XY, " "), XY, "1 row above"),
    "keys": ("Client,Acme\nBatch,17\n" + table(), CLEAN, "2 rows above"),
    "keys as wide as the table": ("Client,Acme\nBatch,17\n\n" + table(XY), XY, '"Client Acme"'),
    "padded keys": ("Client,Acme,\nBatch,17,\n,,\n" + table(), CLEAN, "2 rows above"),
    "more keys than rows": ("".join(f"key{n},{n}\n" for n in range(12)) + table(), CLEAN, "12 rows above"),
    "sentences": ("Yields of the ten sites in 1989\nMeasured by hand in the autumn\n" + table(XY, " "), XY, "2 rows"),
    "units": (table(units=",cm,kg\n"), CLEAN, '1 row of words above the values: "cm kg"'),
    "aligned units": (table(separator="  ", units="   degC  mm\n"), CLEAN, "degC mm"),
    "a unit that begins with a digit": (table(units="-,s,1/s\n"), CLEAN, "1/s"),
    "one unit": (table(units="-,-,(kg)\n"), CLEAN, "kg"),
    "questions and IDs": (table(units='Where?,"How old,\nin years?",How tall?\nQID1,QID2,QID3\n'), CLEAN, "2 rows of"),
    "a question that is its name": (table(units="Where?,x,How tall?\n"), CLEAN, "1 row of words"),
    "source": (table(XY) + "\nCopyright 2024 Example Office\n", XY, '1 row below the table: "Copyright 2024'),
    "source with a comma": (table(XY) + "\nSource: Example Office, 2024", XY, "1 row below"),
    "source among spaces": (table(XY, " ") + "\nCopyright 2024 Example Office\n", XY, "1 row below"),
    "padded notes": (table() + ",,\nNotes,,\n1 Provisional,,\n", CLEAN, "2 rows below"),
    "footnote": (table() + "* provisional\n", CLEAN, "1 row below"),
    "last comment": (table() + "# end\n", CLEAN, "1 row below"),
    "notes in UTF-16": ((table() + "\nSource: Météo\n").encode("utf-16"), CLEAN, "Météo"),
}


@pytest.mark.parametrize("case", AROUND)
def test_remarks_are_left_out_and_named(case, write, seen):
    text, clean, message = AROUND[case]
    with pytest.warns(LinmodWarning, match=f"Left out of .*data.csv: .*{message}") as caught:
        assert seen(write(text)) == clean
    assert len(caught) == 1


def test_notes_below_many_rows_with_line_breaks(write, seen):
    with pytest.warns(LinmodWarning, match="1 row below"):
        found = seen(write("y,g\n" + '1,"a\n\nNote: b"\n' * 301 + "\nSource: us\n"))
    assert found == {"y": [1] * 301, "g": ["a\n\nNote: b"] * 301}


@pytest.mark.parametrize(
    ("text", "rows"),
    [
        (table() + "New Zealand,,\n", 11),
        (table() + "\nk,11,22\n", 11),
        (table(units="k,,\n"), 11),
        (table(units="k,NA,NA\n"), 11),
        ("text,y\n" + "It was a fine day,1\nIt was a dull day,2\n" * 3 + "It was a long day,\n", 7),
        ("colour,y\n#ff0,1\n#0f0,2\n#00f,4\n", 3),
        ("#,name,y\n1,a,2\n2,b,3\n", 2),
        ("g,h\na,b\nc,d\n\ne,f\n", 3),
        ("name\nAnn\nBob\n\nCy\n", 3),
        ("x,y\n1,1\n2,2\n3,3\n", 3),
        ("x,y\n" + "1,5\n-1,5\n" * 6 + "1,5\n1,5\n", 14),
        ("dose,y\n" + "".join(f"{2**step},{step % 3}\n" for step in range(14)), 14),
        ("dose,y\n" + "".join(f"{2**step / 4},{step % 3}\n" for step in range(14)), 14),
        ("city\nNew York\nSan Jose\nLos Angeles\nParis\n", 4),
        (table() + "Max,3,4\n", 11),
        ("g,y\nall,1\nsome,1\nall,2\n", 3),
    ],
)
def test_data_is_never_left_out(text, rows, write, seen):
    with warnings.catch_warnings(action="error"):
        assert {len(values) for values in seen(write(text)).values()} == {rows}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (table(units="k,<0.5,<0.5\n"), '"<0.5" in row 1 '),
        (table(units="k,absent,3\n"), '"absent" in row 1 '),
        (table(units="a,absent,absent\n"), '"absent" in row 1 '),
        ("g,y\nk,absent\na,1\nb,2\n", '"absent" in row 1 '),
        (table() + "k,absent,absent\n", '"absent" in row 11 '),
        (table() + "\nk,11,absent\n", '"absent" in row 11 '),
        (table() + "New Zeal", "Row 11 .* cut short"),
        (table() + "\nk,11", "Row 11 .* cut short"),
        (table() + "\nSecond table\n" + table(), "Row 11 .*`rows`"),
        (table(XY) + "\n" + table(XY), '"x" in row 11 '),
    ],
)
def test_faulty_rows_do_not_pass_for_remarks(text, message, write, seen):
    with pytest.raises(DataError, match=message):
        seen(write(text))


@pytest.mark.parametrize(
    "text",
    [
        body(XY),
        body(),
        "# Station record of the year\n#\n" + body(XY, " "),
        "1.5 2 plotB\n2.5 3 plotA\n3.5 7 plotB\n",
        "0,1,2\n1,5,3\n2,4,4\n",
        "Title,,,\n1,2,3,4\n5,7,6,8\n",
        "2024-01-01,a\n2024-01-02,b\n",
        "Ann,1990\nBob,1985\nCy,2001\n",
        "p,x,s\ne,x,y\np,b,s\n",
    ],
)
def test_a_file_without_names(text, write, seen):
    with pytest.raises(DataError, match=r"no column names.*`names`"):
        seen(write(text))


@pytest.mark.parametrize(
    "names",
    [
        "id,2019,2020,2021",
        "2000,2010,2020,2030",
        "id,400,405,410",
        "id,1/22/20,1/23/20,1/24/20",
        "id,1st,2nd,3rd",
    ],
)
def test_years_and_other_series_are_names(names, write, seen):
    first = "a" if names.startswith("id") else "1"
    assert list(seen(write(f"{names}\n{first},5,1,7\n{first},2,9,4\n"))) == names.split(",")


def test_skip_says_that_numbers_are_names(write, seen):
    path = write("id,10,20,50\na,5,1,7\nb,2,9,4\n")
    with pytest.raises(DataError, match="`skip`"):
        seen(path)
    assert seen(path, skip=0)["50"] == [7, 4]


def test_names(write, seen):
    assert seen(write(body()), names=list(CLEAN)) == CLEAN
    assert seen(write("a,,\n" + body()), names=list(CLEAN))["site"] == ["a", *CLEAN["site"]]
    assert seen(write("a,b,c\n" + body()), names=list(CLEAN), skip=1) == CLEAN
    with pytest.warns(LinmodWarning, match='"p q r"'):
        assert seen(write("p,q,r\n" + body()), names=list(CLEAN)) == CLEAN
    with pytest.raises(DataError, match="3 columns, but the option `names` lists 2"):
        seen(write(body()), names=["x", "y"])


def test_rows(write, seen):
    path = write(table() + "\nSecond table\np,q,r,s\n" + "a,b,c,d\n" * 30)
    assert seen(path, rows=10) == CLEAN
    assert seen(path, "y", rows=3) == {"y": [2, 3, 7]}
    assert seen(write(table()), rows=99) == CLEAN


@pytest.mark.parametrize("last", ["Total,55,108", "Total,5.5,108", ",55,108", "Yhteensä,,108"])
def test_a_last_row_that_sums_the_others(last, write, seen):
    path = write(table() + last + "\n")
    with pytest.raises(DataError, match=f'last row .*"{last.replace(",", ", ")}".*`rows` to 10 .*`rows` to 11'):
        seen(path, "site")
    assert seen(path, rows=10) == CLEAN
    assert seen(path, rows=11)["y"] == [*CLEAN["y"], 108]


@pytest.mark.parametrize("first", ["Total,55,108", "Europe,55,108", "All,5.5,10.8"])
def test_a_first_row_that_sums_or_averages_the_others(first, write, seen):
    path = write(table(units=first + "\n"))
    with pytest.raises(DataError, match=f'first row .*"{first.replace(",", ", ")}".*`rows` to 11'):
        seen(path, "site")
    assert seen(path, rows=11)["y"][1:] == CLEAN["y"]


@pytest.mark.parametrize("foot", [["All,5.5,10.8"], ["Mean,5.5,10.8"], ["Min,1,2", "Average,5.5,10.8", "SD,3.0,6.4"]])
def test_last_rows_of_means(foot, write, seen):
    path = write(table() + "\n".join(foot))
    with pytest.raises(DataError, match=f"is the mean of .*`rows` to 10 .*`rows` to {10 + len(foot)}"):
        seen(path)
    assert seen(path, rows=10) == CLEAN


@pytest.mark.parametrize("row", ["Average,5.5,14", "Max,5.5,10.8", "ALL,3,10.8", "k,5.5,10.8"])
def test_a_label_or_a_mean_alone_is_data(row, write, seen):
    assert len(seen(write(table() + row))["y"]) == len(seen(write(table(units=row + "\n")))["y"]) == 11


def test_a_ranking_whose_leader_equals_the_rest_is_data(write, seen):
    wins = {"team": CLEAN["site"], "wins": [25, 7, 5, 4, 3, 2, 1, 1, 1, 1], "y": CLEAN["y"]}
    assert seen(write(table(wins))) == wins


def test_a_halving_series_is_data(write, seen):
    doses = {"dose": [2.0**-step for step in range(14)], "cells": [2.0 ** (20 - step) for step in range(14)]}
    assert seen(write(table(doses))) == doses


def test_a_total_of_amounts_above_a_note(write, seen):
    with warnings.catch_warnings(action="ignore"), pytest.raises(DataError, match="`rows` to 2 "):
        seen(write("g;y\na;1.200,50 €\nb;-200,25 €\nSumme;1.000,25 €\n\nQuelle: Amt\n"))


def test_a_sheet_follows_the_same_rules(tmp_path, seen):
    def sheet(last):
        rows = [["Report"], [], list(CLEAN), ["", "cm", "kg"], *zip(*CLEAN.values(), strict=True), [], last]
        with xlsxwriter.Workbook(tmp_path / "data.xlsx") as book:
            page = book.add_worksheet()
            for index, row in enumerate(rows, 1):
                page.write_row(index, 1, row)
        return tmp_path / "data.xlsx"

    with pytest.warns(LinmodWarning, match='"Report".*"cm kg".*"Source: us"'):
        assert seen(sheet(["Source: us"])) == CLEAN
    with pytest.raises(DataError, match="`rows` to 10 "):
        seen(sheet(["Total", 55, 108]))


def test_chance_makes_no_totals(write, seen):
    random = np.random.default_rng(0)
    for rows in range(3, 40):
        columns = {"a": random.poisson(0.5, rows), "b": random.integers(-2, 3, rows), "c": random.lognormal(0, 2, rows)}
        assert len(seen(write(table(columns)), "a")["a"]) == rows


def test_a_total_above_other_statistics(write, seen):
    path = write(table() + "Total,55,108\nMean,5.5,10.8\nMax,10,21\n")
    with pytest.raises(DataError, match=r'"Total, 55, 108".*`rows` to 10 .*`rows` to 13'):
        seen(path)
    assert seen(path, rows=10) == CLEAN


def test_pandas_columns_without_names(write, seen):
    assert seen(write("0,1,2\n1.5,2,3\n2.5,4,1\n")) == {"0": [1.5, 2.5], "1": [2, 4], "2": [3, 1]}
    assert seen(write(",0\n0,1.5\n1,2.5\n2,0.5\n")) == {"0": [1.5, 2.5, 0.5]}


def test_names_for_only_half_of_the_columns(write, seen):
    assert seen(write("a,,b,\n1,2,3,4\n5,7,6,8\n")) == {"a": [1, 5], "X": [2, 7], "b": [3, 6], "X.1": [4, 8]}


def test_two_names_show_that_a_comma_separates_whole_numbers(write, seen):
    assert seen(write("1,2\n3,4\n5,7\n"), names=["x", "y"]) == {"x": [1, 3, 5], "y": [2, 4, 7]}
