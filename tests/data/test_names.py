import pytest

from linmod.data import match_column, suggest_column

COLUMNS = ("Topo", "AA", "aa", "fore\u0302t", "WatrCont")


@pytest.mark.parametrize(
    ("name", "match"),
    [("aa", "aa"), ("Aa", None), ("topo", "Topo"), ("forêt", COLUMNS[3]), ("FORÊT", COLUMNS[3]), ("Top", None)],
)
def test_match_column(name, match):
    assert match_column(name, COLUMNS) == match


def test_suggest_column():
    assert suggest_column("watercont", COLUMNS) == "WatrCont"
    assert suggest_column("height", COLUMNS) is None
