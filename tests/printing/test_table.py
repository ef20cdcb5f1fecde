import copy
import pickle

import numpy as np
import pytest

from linmod.errors import LinmodError
from linmod.printing import Table, anova_layout


@pytest.fixture
def table():
    return Table({"term": ("a", "b"), "estimate": np.array([1.5, np.nan]), "df": np.array([1, 2])}, labels="term")


def test_it_is_a_container_of_columns(table):
    assert (len(table), table.shape) == (2, (2, 3))
    assert table.columns == list(table) == ["term", "estimate", "df"]
    assert "df" in table
    assert "a" not in table
    assert table["term"].tolist() == ["a", "b"]
    assert table.rows()[0] == {"term": "a", "estimate": 1.5, "df": 1}
    assert [type(value) for value in table.rows()[0].values()] == [str, float, int]


@pytest.mark.parametrize("key", ["Estimate", 0, ["term", "df"]])
@pytest.mark.parametrize("error", [KeyError, LinmodError])
def test_a_wrong_key_names_the_columns(table, key, error):
    with pytest.raises(error, match=r"^The table has no column .*: term, estimate, df\.$"):
        table[key]


def test_nothing_it_hands_out_can_change_its_source():
    source = np.array([1.0, 2.0])
    table = Table({"x": source})
    with pytest.raises(ValueError, match="read-only"):
        table["x"][0] = 9
    np.asarray(table)[0, 0] = 9
    assert source.tolist() == [1, 2]
    assert source.flags.writeable


def test_as_a_matrix_it_leaves_out_labels_and_text():
    table = Table({"row": [7, 8], "term": [1.0, 2.0], "site": ("p", "q"), "n": [3, 4]}, labels="row")
    assert np.asarray(table).tolist() == [[1, 3], [2, 4]]
    assert np.asarray(Table({"term": ("a",)}, labels="term")).shape == (1, 0)


def test_a_matrix_keeps_columns_whose_names_clash():
    matrix = np.arange(9.0).reshape(3, 3)
    table = Table.from_matrix(matrix, ["term", "ab1", "ab1"], ["term", "ab1", "ab1"])
    assert np.asarray(table).tolist() == matrix.tolist()
    assert table["term"].tolist() == [0, 3, 6]
    assert table.row_names() == ["term", "ab1", "ab1"]


def test_equality_is_of_names_and_values(table):
    assert table == Table({"term": np.array(["a", "b"], object), "estimate": [1.5, np.nan], "df": [1.0, 2.0]})
    assert table != Table({"term": ("a", "b"), "estimate": [1.5, 0], "df": [1, 2]})
    assert table != Table({"term": ("a",), "estimate": [1.5], "df": [1.0]})
    assert table != Table({"term": ("a", "b")})
    assert table != "table"


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda table: pickle.loads(pickle.dumps(table))])
def test_a_copy_prints_the_same(clone):
    layout = anova_layout({"df": "Df"})
    table = Table({"term": ("a",), "df": [1.0]}, labels="term", layout=layout, heading="Above\n", notes=["Below"])
    assert str(table) == str(clone(table)) == "Above\n\n  Df\na  1\nBelow"
    assert clone(table) == table
    assert not clone(table)["df"].flags.writeable


def test_stacking(table):
    empty = Table({"term": (), "estimate": (), "df": ()})
    stacked = Table.stack([table, empty, Table({"df": [3], "term": ("longer",), "estimate": [0.0]}, notes=["Note"])])
    assert stacked == Table({"term": ("a", "b", "longer"), "estimate": [1.5, np.nan, 0], "df": [1, 2, 3]})
    assert (stacked.labels, stacked.notes) == ("term", ("Note",))
    assert Table.stack([]).shape == (0, 0)
    with pytest.raises(LinmodError, match="same columns"):
        Table.stack([table, Table({"term": ("a",)})])


def test_a_long_table_is_elided_only_at_the_prompt_and_in_notebooks():
    table = Table({"x": np.arange(2000) * 2}, heading="Two\nlines", notes=["Note"])
    lines = repr(table).split("\n")
    assert lines[12:15] == ["10     18", "... 1,980 rows not shown ...", "1991 3980"]
    assert lines[-2:] == ["2000 3998", "Note"]
    assert len(str(table).split("\n")) == 2004
    assert table._repr_html_().count('<th scope="row"') == 20
    assert "1,980 rows not shown" in table._repr_html_()
    assert table.to_html().count("<td style") == 2000


def test_a_layout_of_ones_own():
    table = Table({"x": np.arange(100)}, layout=lambda table: f"{len(table)} rows")
    assert str(table) == repr(table) == "100 rows"


def test_an_empty_table_prints_as_in_r():
    assert str(Table({})) == "data frame with 0 columns and 0 rows"
    assert str(Table({"a": (), "b": ()})) == "[1] a b\n<0 rows> (or 0-length row.names)"
