import bz2
import csv
import gzip
import io
import lzma
import sys
import unicodedata
from importlib import resources

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from linmod.data.files import open_files
from linmod.errors import DataError

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

pytestmark = pytest.mark.usefixtures("_both_ways")

MITES = (resources.files("linmod") / "datasets" / "mites.csv").read_text("utf-8")
TEXT = MITES.replace("Litter", "Litière").replace("Topo", "Topô")
ROWS = list(csv.reader(TEXT.splitlines()))
CLEAN = {
    name: [float(row[index]) if index < 3 else row[index] for row in ROWS[1:]] for index, name in enumerate(ROWS[0])
}


def joined(separator=",", rows=ROWS):
    return "".join(separator.join(row) + "\n" for row in rows)


def numbered(header):
    return [header + ROWS[0], *([str(number), *row] for number, row in enumerate(ROWS[1:], 1))]


VARIANTS = {
    "quoted": TEXT,
    "bare": joined(),
    "all quoted": joined(rows=[[f'"{cell}"' for cell in row] for row in ROWS]),
    "semicolons": joined(";"),
    "tabs": joined("\t"),
    "pipes": joined("|"),
    "spaces": joined(" "),
    "aligned": joined(" ", [[cell.rjust(12) for cell in row] for row in ROWS]),
    "decimal commas": joined(";").replace(".", ","),
    "decimal commas and tabs": joined("\t").replace(".", ","),
    "decimal commas and spaces": joined(" ").replace(".", ","),
    "CRLF": TEXT.replace("\n", "\r\n"),
    "CR": TEXT.replace("\n", "\r"),
    "CRCRLF": TEXT.replace("\n", "\r\r\n"),
    "no last line end": TEXT.rstrip(),
    "BOM": TEXT.encode("utf-8-sig"),
    "UTF-16": joined("\t").replace("\n", "\r\n").encode("utf-16"),
    "UTF-16 big-endian": ("\ufeff" + TEXT).encode("utf-16-be"),
    "Windows-1252": TEXT.encode("cp1252"),
    "padded": joined(" , "),
    "padded quotes": TEXT.replace(",", " , "),
    "decomposed": unicodedata.normalize("NFD", TEXT),
    "partly decomposed": TEXT.replace("è", "e\u0300", 1),
    "blank lines": "\n" + TEXT.replace("\n", "\n\n", 9) + "\n  \n",
    "bare separators": joined(rows=[*ROWS[:40], [""] * 6, *ROWS[40:], [""] * 6, [" "] * 6]),
    "trailing separator": TEXT.replace("\n", ",\n"),
    "trailing separator below the header": joined(rows=[ROWS[0], *([*row, ""] for row in ROWS[1:])]),
    "trailing separator in the header": TEXT.replace("\n", ",\n", 1),
    "title": "Mites of Lac Geai, 1989\n\n" + TEXT,
    "padded title": "Mites,,,,,\n,,,,,\n" + TEXT,
    "title and decimal commas": "Mites, 1989\n" + joined(";").replace(".", ","),
    "comments": "# one, two, three, four, five, six\n# seven\n" + TEXT,
    "separator hint": "sep=;\n" + joined(";"),
    "write.csv": joined(rows=numbered(['""'])),
    "write.table": joined(" ", numbered([])),
    "empty columns": joined(rows=[["", "notes", *ROWS[0], ""], *(["", "", *row, ""] for row in ROWS[1:])]),
    "gzip": gzip.compress(TEXT.encode()),
    "bzip2": bz2.compress(TEXT.encode()),
    "xz": lzma.compress(TEXT.encode()),
    "zstd": zstd.compress(TEXT[:999].encode()) + zstd.compress(TEXT[999:].encode()),
}


@pytest.mark.filterwarnings("ignore:Left out")
@pytest.mark.parametrize("variant", VARIANTS)
def test_gives_the_clean_result(variant, write, seen):
    assert seen(write(VARIANTS[variant])) == CLEAN


@pytest.mark.parametrize("variant", ["quoted", "bare separators", "trailing separator"])
def test_a_second_pass_sees_the_same_rows(variant, write):
    source = open_files(write(VARIANTS[variant])).select({"x": "SubsDens"})
    for _ in range(2):
        assert source.reduce(lambda batch: batch.columns["x"].tolist(), list.__add__) == CLEAN["SubsDens"]


def test_the_level_none_is_kept(write, seen):
    assert seen(write(MITES))["Shrub"].count("None") == 19


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("y\n1,5\n2,25\n", {"y": [1.5, 2.25]}),
        ("body mass\n1\n2\n", {"body mass": [1, 2]}),
        ("site\nNew York\n", {"site": ["New York"]}),
        ("y,tags\n1,a;b\n2,c;d\n", {"y": [1, 2], "tags": ["a;b", "c;d"]}),
        ("y;mass, g\n1,5;2\n2,5;3\n", {"y": [1.5, 2.5], "mass, g": [2, 3]}),
        ('y,pipe\n1,5" wide\n2,6" wide\n3,none\n', {"y": [1, 2, 3], "pipe": ['5" wide', '6" wide', "none"]}),
        ("Survey, 1989\ny,x,g\n1,2,a\n3,4,b\n", {"y": [1, 3], "x": [2, 4], "g": ["a", "b"]}),
        ("id,2019,2020\na,1,2\n", {"id": ["a"], "2019": [1], "2020": [2]}),
        ("g,h,\na,b,c\nd,e,f\n", {"g": ["a", "d"], "h": ["b", "e"], "X": ["c", "f"]}),
        (
            "A, b\nC, d\nE, f\ny;x;z\n1,5;2;3\n2,5;3;4\n3,5;4;5\n",
            {"y": [1.5, 2.5, 3.5], "x": [2, 3, 4], "z": [3, 4, 5]},
        ),
        ("^a$,*\n1,b\n?,c\n", {"^a$": [1, None], "*": ["b", "c"]}),
        (",g\n0,a\n1,b\n", {"g": ["a", "b"]}),
        ("y,g\n1,a\nNA,NA\n", {"y": [1, None], "g": ["a", None]}),
        ("y g\n1.5 a\n2.5\tb\n", {"y": [1.5, 2.5], "g": ["a", "b"]}),
    ],
)
@pytest.mark.filterwarnings("ignore:Left out")
def test_small_corners(text, expected, write, seen):
    assert seen(write(text)) == expected


@pytest.mark.parametrize("used", [(), ("a",), ("b",), ("c",)])
@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("1,2\n", "has 2 cells, but there are 3"),
        ("1,2,3,4\n", "has 4 cells, but there are 3"),
        ("1,2\n3,4,5,6\n", "has 2 cells"),
        ('1,"2,3"\n', "has 2 cells"),
        ('1,2,"3\n', "has a quotation mark"),
    ],
)
def test_ragged_rows_are_refused_whatever_columns_are_used(rows, message, used, write, seen):
    with pytest.raises(DataError, match=f"Row 201 of .*data.csv {message}"):
        seen(write("a,b,c\n" + "1,2,3\n" * 200 + rows + "1,2,3\n" * 5), *used)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ("", "is empty"),
        ("\n \n", "is empty"),
        ("y,x\n", "no rows"),
        ("1,2\n3,4\n", "no column names"),
        (TEXT[:-20], "Row 70 .* cut short"),
        (TEXT[:-3], "Row 70 .* cut short"),
        (gzip.compress(TEXT.encode())[:-30], "cut short"),
        (zstd.compress(TEXT.encode())[:-30], "cut short"),
        (bytes(range(256)) * 3, "is not text"),
    ],
    ids=range(9),
)
def test_files_without_a_whole_table(data, message, write, seen):
    with pytest.raises(DataError, match=message):
        seen(write(data))


def test_row_names_and_an_empty_last_column(write, seen):
    assert seen(write('"id"\t"y"\t"note"\n"1"\t11\t2\t\n"2"\t14\t3\t\n')) == {"id": [11, 14], "y": [2, 3]}
    path = write("id\ty\tnote\n1\t11\t2\t\n2\t14\t3\t\n")
    with pytest.raises(DataError, match=r'"1" in row 1 is either a row name or .*"id".*`skip`=1 and `names`'):
        seen(path)
    assert seen(path, "y", skip=1, names=["row", "id", "y", "note"]) == {"y": [2, 3]}
    assert seen(path, "y", skip=1, names=["id", "y", "note"]) == {"y": [11, 14]}


@pytest.mark.parametrize("separator", " ,\t")
@pytest.mark.parametrize("cell", ['a "b" c', '5"', '"a", "b"', '"'])
def test_quotes_escaped_as_by_write_table(cell, separator, write, seen):
    escaped = cell.replace('"', r"\"")
    rows = [['"g"', '"y"'], *([f'"{row}"', f'"{escaped}"', "2"] for row in range(1, 41))]
    assert seen(write(joined(separator, rows))) == {"g": [cell] * 40, "y": [2] * 40}


@pytest.mark.parametrize("cell", ["C:\\data\\", r'{"a": "say \"b\", then c"}'])
def test_a_backslash_before_a_quote_in_plain_csv(cell, write, seen):
    file = io.StringIO()
    csv.writer(file, quoting=csv.QUOTE_ALL).writerows([("g", "h", "y"), *[(cell, cell, 2)] * 3])
    assert seen(write(file.getvalue())) == {"g": [cell] * 3, "h": [cell] * 3, "y": [2] * 3}


@pytest.mark.parametrize("row", [0, 2])
@pytest.mark.parametrize("piece", ["word, ", "line\n"])
def test_a_very_long_cell(piece, row, write, seen):
    cells = ["a", "b", "c"]
    cells[row] = piece * 40_000 + "end"
    text = "y,g\n" + "".join(f'{y},"{cell}"\n' for y, cell in enumerate(cells)) + "\n3,d\n"
    limit = csv.field_size_limit()
    assert seen(write(text)) == {"y": [0, 1, 2, 3], "g": [*cells, "d"]}
    assert csv.field_size_limit() == limit < len(cells[row])


@pytest.mark.parametrize("cells", [["€5 a", "°"], ["≥5", "±"]])
def test_utf8_that_would_pass_for_windows_1252(cells, write, seen):
    assert seen(write("g\n" + "\n".join(cells)), factors=["g"], separator=",") == {"g": cells}


@pytest.mark.parametrize("rows", [3, 9000])
def test_a_stray_byte_in_utf8(rows, write, seen):
    good = "1,Litière\n".encode()
    with pytest.raises(DataError, match=rf'Row {rows + 1} .* the byte 0xa0 after "2,Liti"'):
        seen(write(b"y,g\n" + good * rows + b"2,Liti\xa0\n" + good * 2))


def test_a_stray_byte_long_before_the_first_accent_splits_no_level(write, seen):
    data = b"y,g\n1,pr\xe9\n" + b"1,abcdefghijklmnopqrstuvwxyz\n" * 2500 + "2,pré\n".encode() * 3
    try:
        assert set(seen(write(data))["g"]) == {"pré", "abcdefghijklmnopqrstuvwxyz"}
    except DataError as error:
        assert str(error).startswith("Row 1 ")  # noqa: PT017


def test_repeated_names_matter_only_if_used(write, seen):
    path = write("y,x,x\n1,2,3\n")
    assert seen(path, "y") == {"y": [1]}
    with pytest.raises(DataError, match='2 columns named "x"'):
        seen(path, "y", "x")


def test_options(write, seen):
    path = write("a:b\nc:d\ny:město\n1.234:Plzeň\n-999:?\n".encode("cp1250"))
    found = seen(path, separator=":", decimal=",", encoding="cp1250", skip=2, na=[-999, "?"])
    assert found == {"y": [1234, None], "město": ["Plzeň", None]}
    with pytest.raises(DataError, match="not text in utf-8"):
        seen(write("y,g\n1,é\n".encode("cp1252")), encoding="utf8")


@pytest.mark.parametrize(
    "option",
    [
        {"separator": ";;"},
        {"decimal": "x"},
        {"encoding": "hex"},
        {"skip": -1},
        {"rows": 0},
        {"names": "x"},
        {"sheet": 1},
    ],
)
def test_bad_options(option, write, seen):
    with pytest.raises(DataError, match=f"`{next(iter(option))}`"):
        seen(write(TEXT), **option)


words = st.text('bcé ,;"\n|', max_size=8).map(lambda text: f"k{text}z")


@settings(derandomize=True, max_examples=40, deadline=None, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    rows=st.lists(st.tuples(st.floats(allow_nan=False, allow_infinity=False), words), min_size=1, max_size=40),
    separator=st.sampled_from(",;\t|"),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_reads_back_what_the_csv_module_wrote(rows, separator, quoting, write, seen):
    file = io.StringIO()
    csv.writer(file, delimiter=separator, quoting=quoting).writerows([("y", "g"), *rows])
    assert seen(write(file.getvalue()), decimal=".") == {"y": [y for y, _ in rows], "g": [g for _, g in rows]}
