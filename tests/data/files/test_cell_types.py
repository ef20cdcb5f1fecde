import datetime

import pytest

from linmod import lm, read
from linmod.errors import DataError

pytestmark = pytest.mark.usefixtures("_both_ways")


@pytest.fixture
def column(write, seen):
    def column(cells, separator=",", other="1", **options):
        text = f"id{separator}x\n" + "".join(f'{other}{separator}"{cell}"\n' for cell in cells)
        return seen(write(text), "x", **options)["x"]

    return column


def days(*dates):
    return [(datetime.date.fromisoformat(date) - datetime.date(1970, 1, 1)).days for date in dates]


@pytest.mark.parametrize(
    "marker", ["", " ", "NA", "N/A", "n/a", "NaN", "null", "NULL", "?", ".", "-", "#DIV/0!", "#N/A"]
)
def test_missing_markers_among_numbers(marker, column):
    assert column([marker, "1.5", marker, marker]) == [None, 1.5, None, None]


def test_among_words_only_blank_and_na_are_missing(column):
    assert column(["a", "", "NA", "None", "null", "-", "N/A"]) == ["a", None, None, "None", "null", "-", "N/A"]
    assert column(["NA", "ZA", ""], na="") == ["NA", "ZA", None]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1e3", "+2", "−3", ".5", " 7 ", "-Inf"], [1000, 2, -3, 0.5, 7, float("-inf")]),
        (["1,234", "1,234.5"], [1234, 1234.5]),
        (["1,234", "1,234,567"], [1234, 1234567]),
        (["1,234", "0,125"], [1.234, 0.125]),
        (["1.234", "1.234,5"], [1234, 1234.5]),
        (["1\u00a0234,5", "12 345"], [1234.5, 12345]),
        (["1.234", "2.500"], [1.234, 2.5]),
        (["TRUE", "false", "NA"], ["TRUE", "FALSE", None]),
        (["－３９．１８", "2"], [-39.18, 2]),
        (["T", "F"], ["TRUE", "FALSE"]),
        (["F", "F"], ["F", "F"]),
        (["1.2.10", "1.3.11"], ["1.2.10", "1.3.11"]),
        (["$1,200", "$900", "-$5", "($3,000)", "7", "NA"], [1200, 900, -5, -3000, 7, None]),
        (["1.234,50 €", "-3,5\u00a0€"], [1234.5, -3.5]),
        (["USD 5.25", "USD 6"], [5.25, 6]),
        (["12%", "5 %", "0", "-0.5%"], [12, 5, 0, -0.5]),
        (["12,5 %", "5 %"], [12.5, 5]),
        (["2.5 mg", "5 mg", "<5"], ["2.5 mg", "5 mg", "<5"]),
        (["10mg", "20mg", "0"], ["10mg", "20mg", "0"]),
    ],
)
def test_spellings(cells, expected, column):
    assert column(cells) == expected


@pytest.mark.parametrize(
    "cells",
    [
        ["2024-02-01", "2024-01-13"],
        ["2024/2/1", "2024/1/13"],
        ["01/02/2024", "13/01/2024"],
        ["2/1/2024", "1/13/2024"],
        ["2/1/24", "1/13/24"],
        ["01.02.2024", "13.01.2024"],
        ["1 Feb 2024", "13-Jan-24"],
        ["February 1, 2024", "Sat, 13 January 2024"],
        ["01feb2024", "13jan2024"],
    ],
)
def test_dates(cells, column):
    assert column([*cells, "?"]) == [*days("2024-02-01", "2024-01-13"), None]


def test_times(column):
    cells = [
        "2024-01-13T13:30:00",
        "2024-01-13 14:30:00.5+01:00",
        "1/13/2024 1:30 PM",
        "1/13/2024 12:00 AM",
        "2024-01-13",
    ]
    midnight = days("2024-01-13")[0] * 86400
    assert column(cells) == [midnight + seconds for seconds in (48600, 48600.5, 48600, 0, 0)]


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["1", "2", "<0.5"], r'mostly numbers, but has "<0.5" in row 3 .*`na`'),
        (["1", "12 kg", "3"], '"12 kg" in row 2'),
        (["mm", "1", "2"], '"mm" in row 1'),
        (["0", "1", "2", "3+"], r'"3\+" in row 4'),
        (["$1,200", "€900"], r'mixes units: "\$1,200" in row 1 .* "€900" in row 2'),
        (["12%", "0", "0.5"], 'mixes units: "12%" in row 1 .* "0.5" in row 3'),
        (["1,459 €", "1,512 €"], '"1,459 €" in row 1 .*`decimal`'),
        (["(12)", "(5)"], r'amounts such as "\(12\)" in row 1'),
        (["7 p", "8", "9.5 e"], 'flags such as "7 p" in row 1'),
        (["12*", "13**", "14"], r'flags such as "12\*" in row 1'),
        (["12[1]", "13²"], "flags such as"),
        ([f"{number}.5 kg" for number in range(13)], 'units or marks such as "0.5 kg" in row 1'),
        (["12", "1,234"], '"1,234" in row 2 .*`decimal`'),
        (["1.5", "2,5"], 'two ways: "1.5" in row 1 .* "2,5" in row 2'),
        (["01/01/2024", "01/02/2024"], '"01/02/2024" in row 2 .* day or the month'),
        (["13/01/2024", "01/13/2024"], "dates in two ways"),
        (["2024-01-01", "2024-01-02", "2024-02-30"], 'mostly dates, but has "2024-02-30" in row 3'),
        (["Hummock", "Blanket", "hummock"], '"hummock" in row 3 .*"Hummock"'),
        (["Litter", "Litter."], '"Litter." in row 2'),
        (["A1", "Ａ１"], '"Ａ１" in row 2'),
        (["AA", "Aa", "aa"], '"Aa" in row 2'),
    ],
)
def test_refused_unless_declared_a_factor_or_unused(cells, message, column, seen, tmp_path):
    with pytest.raises(DataError, match=rf'Column "x" .*{message}.*factor\(x\), levels= or ordered='):
        column(cells)
    assert column(cells, factors=["x"]) == cells
    assert seen(tmp_path / "data.csv", "id") == {"id": [1] * len(cells)}


def test_the_rest_of_the_file_can_show_a_decimal_mark(column):
    assert column(["1,234"], ";", other="2,5") == [1.234]
    assert column(["1.234"], ";", other="2.5") == [1.234]
    assert column(["1,234"], decimal=".") == [1234]
    assert column(["1,234"], decimal=",") == [1.234]
    with pytest.raises(DataError, match="the point marks decimals or thousands"):
        column(["3.750"], ";", other="2,5")


def test_a_late_point_in_a_file_of_decimal_commas(column):
    with pytest.raises(DataError, match=r'"3.750" in row 151'):
        column(["950"] * 150 + ["3.750"], ";", other="2,5")


@pytest.mark.parametrize(("time", "zone"), [("14:30", None), ("14:30Z", "UTC"), ("14:30:00-05:00", "UTC")])
def test_only_times_with_an_offset_have_a_zone(time, zone, write):
    assert read(write(f"id,t\n1,2024-01-13 {time}\n2,2024-01-14 {time}\n"))["t"].dtype.time_zone == zone


def test_long_codes_stay_distinct(column):
    assert column([2**60, 2**60 + 1]) == [2**60, 2**60 + 1]
    assert column([10**20, 10**20 + 1], factors=["x"]) == [str(10**20), str(10**20 + 1)]


@pytest.mark.parametrize(
    ("early", "late", "expected"),
    [
        ("1", "2.5", [1, 2.5]),
        ("1", "2,5", [1, 2.5]),
        ("1", "NA", [1, None]),
        ("", "a", [None, "a"]),
        ("1,234", "1,234.5", [1234, 1234.5]),
        ("01/02/2024", "01/13/2024", days("2024-01-02", "2024-01-13")),
        ("2024-01-02", "01/13/2024", days("2024-01-02", "2024-01-13")),
    ],
)
def test_what_comes_late_holds_for_the_whole_column(early, late, expected, column):
    assert column([early] * 150 + [late]) == [expected[0]] * 150 + [expected[1]]


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["1"] * 150 + ["oops"], '"oops" in row 151'),
        (["1"] * 150 + ["1,234"], '"1,234" in row 151'),
        (["1"] * 150 + ["5%"], '"5%" in row 151'),
        (["$1"] * 150 + ["£1"], '"£1" in row 151'),
        (["a"] * 150 + ["A"], '"A" in row 151'),
        (["below"] * 40 + ["1"] * 110, '"below" in row 1 '),
        (["2024-01-02"] * 150 + ["01/02/2024"], '"01/02/2024" in row 151'),
    ],
)
def test_late_faults(cells, message, column):
    with pytest.raises(DataError, match=message):
        column(cells)


def test_codes_with_a_short_word_in_brackets_are_levels(write, seen):
    assert seen(write("g,y\n" + "0 (no),1\n1 (yes),2\n" * 3))["g"] == ["0 (no)", "1 (yes)"] * 3


def test_pandas_durations_are_no_factor(write, seen):
    with pytest.raises(DataError, match='durations such as "0 days 01:00:00" in row 1'):
        seen(write("d,y\n0 days 01:00:00,1\n1 days 01:00:00,2\n2 days 02:00:00,4\n"))


def test_measurements_with_a_unit_in_a_short_file(write):
    rows = [f"{dose} mg,{dose % 7}\n" for dose in (1, 2, 5, 10, 20, 50)]
    once = write("dose,y\n" + "".join(rows), "once.csv")
    with pytest.raises(DataError, match='units or marks such as "1 mg"'):
        lm("y ~ dose", once)
    model = lm("y ~ dose", write("dose,y\n" + "".join(rows) * 2))
    assert list(model.predict(once)) == pytest.approx([1, 2, 5, 3, 6, 1])
