from linmod import lm
from linmod.report.dropped import Dropped, dropped_rows

DATA = {
    "y": [1, None, 3, 4, None, 6, 8, 7, 9, 12, 10, 15],
    "x": [1, None, None, 4, 5, 6, 7, 8, 9, 10, 11, 12],
    "g": ["a", "b", "a", None, "a", "b", "a", "b", "a", "b", "a", "b"],
    "year": [1, 1, 1, 1, 0, 0, None, 1, 1, 1, 1, 1],
    "w": [1, 0, 1, 1, 0, 1, 1, 0, 1, 2, 1, 2],
}


def test_each_row_is_counted_under_the_first_reason():
    found = dropped_rows(lm("y ~ poly(x, 2) + g", DATA, subset="year > 0", weights="w")._fit)
    by_column = {"x": 2, "y": 1, "g": 1, "year": 1}
    assert found == Dropped(12, 2, missing=4, missing_by_column=by_column, weightless=1, singletons=0, used=5)
    assert next(iter(found.missing_by_column)) == "x"


def test_a_gap_that_the_formula_fills_costs_nothing():
    assert dropped_rows(lm("y ~ ifelse(is.na(x), 0, x)", DATA)._fit).missing_by_column == {"y": 2}


def test_an_expression_can_be_missing_where_its_column_is_not():
    found = dropped_rows(lm("w ~ cut(x, c(0, 5, 9))", DATA)._fit)
    assert found.missing_by_column == {"cut(x, c(0, 5, 9))": 3, "x": 2}


def test_a_row_alone_in_an_absorbed_level_is_counted_as_such():
    data = {"y": [1, 3, 2, 6, 4, 9, 5], "x": [1, 2, 4, 1, 3, 8, 2], "g": [*"aaabbbc"]}
    found = dropped_rows(lm("y ~ x | g", data)._fit)
    assert (found.singletons, found.outside_subset, found.used) == (1, 0, 6)
