from datetime import date

import numpy as np
import polars as pl
import pytest
from support.expression_cases import Batches, computed, frozen, plain, recorded

from linmod.data.batch import Batch, Factor
from linmod.data.text_levels import TextLevels
from linmod.errors import DataError, LinmodError
from linmod.formula import parse
from linmod.functions import declare, evaluate

pytestmark = pytest.mark.filterwarnings("error")


@pytest.mark.parametrize(
    ("values", "kind", "labels"),
    [
        (np.array([-128, 127], np.int8), "integer", ["-128", "127"]),
        (np.array([2**63 + 1, 2**63 + 2], np.uint64), "integer", [str(2**63 + 1), str(2**63 + 2)]),
        (np.array([1e5, np.nan]), "integer", ["100000", None]),
        (np.array([0.1, 2], np.float32), "float32", ["0.1", "2"]),
        (np.array([0.1 + 0.2, 0.3, -np.inf]), "float", ["0.3", "0.3", "-Inf"]),
        (np.array([np.nan, np.nan]), "float", [None, None]),
        (np.array([-0.5, 0.5, 1.5]), "float", ["-0.5", "0.5", "1.5"]),
        (np.array([0.0, 3600]), "timestamp", ["1970-01-01", "1970-01-01 01:00:00"]),
    ],
)
def test_numbers_become_levels(values, kind, labels):
    source = Batches({"k": values}, kinds={"k": kind})
    factor = evaluate(frozen("factor(k)", source), source.batch())
    assert plain(factor) == labels
    assert len(factor.levels) == len(set(labels) - {None})


def test_an_unseen_value_is_added_to_the_levels_and_not_lost():
    source, new = Batches({"a": ["p", "q"], "b": ["u", "v"]}), Batches({"a": ["r", "q", None], "b": ["u", "v", "w"]})
    releveled = evaluate(frozen('relevel(a, "q")', source), new.batch())
    assert (releveled.levels, plain(releveled)) == (("q", "p", "r"), ["r", "q", None])
    crossed = evaluate(frozen("interaction(a, b)", source), new.batch())
    assert (crossed.levels, plain(crossed)) == (("p.u", "q.u", "p.v", "q.v", "r.u"), ["r.u", "q.v", None])


def test_as_numeric_keeps_the_codes_of_the_fit_and_refuses_others():
    source = Batches({"a": ["q", "p", "r"]})
    assert computed("as.numeric(a)", source, Batches({"a": ["r"]})).tolist() == [3]
    with pytest.raises(DataError, match='`a` has the value "s" in row 2'):
        computed("as.numeric(a)", source, Batches({"a": ["r", "s"]}))


def test_as_numeric_refuses_numbers_mixed_with_words():
    with pytest.raises(LinmodError, match=r'mixes numbers with text such as "3\+"'):
        computed("as.numeric(a)", Batches({"a": ["1", "2", "3+"]}))


@pytest.mark.parametrize(
    ("column", "levels", "labels"),
    [
        ("h", ["q", "extra", "p"], ("q", "extra", "p")),
        ("k", [1e5, 10, 2, 1, -3], ("1e+05", "10", "2", "1", "-3")),
        ("k", ["100000", "10.0", "2", "1", "-3"], ("100000", "10.0", "2", "1", "-3")),
        ("m", [True, False], ("TRUE", "FALSE")),
        ("m", ["true", "false"], ("true", "false")),
        ("o", ["high", "low", "mid"], ("high", "low", "mid")),
        (
            "day",
            [date(2024, 3, 2), "2024-03-01T00:00", "2024-02-29", "2024-02-28", "2024-02-27"],
            ("2024-03-02", "2024-03-01", "2024-02-29", "2024-02-28", "2024-02-27"),
        ),
    ],
)
def test_declared_levels_keep_their_order(column, levels, labels):
    source = recorded()
    factor = evaluate(frozen(declare(parse(column), column, levels, True), source), source.batch())
    assert (factor.levels, factor.order, factor.ordered) == (labels, "declared", True)
    assert (factor.codes < 0).tolist() == [label == "TRUE" for label in computed(f"is.na({column})", source)]


def test_a_declared_order_serves_inside_calls():
    source = Batches({"a": ["Few", "None", "Many"]})
    levels = ["None", "Few", "Many"]
    assert computed(declare(parse('a > "None"'), "a", levels, True), source) == ["TRUE", "FALSE", "TRUE"]
    assert computed(declare(parse("as.numeric(a)"), "a", levels, False), source).tolist() == [2, 1, 3]


def test_a_value_outside_the_declared_levels_is_named():
    source = Batches({"a": ["p", None, "q", "r"]}, 2)
    node = frozen(declare(parse("a"), "a", ["p", "q"], False), source)
    with pytest.raises(DataError, match='`a` has the value "r" in row 4'):
        evaluate(node, source.batch(2, 4))


@pytest.mark.parametrize("levels", ["pq", [], ["p", None], ["p", "q", "p"]])
def test_bad_declarations_are_refused(levels):
    with pytest.raises(LinmodError, match="`a`"):
        computed(declare(parse("a"), "a", levels, False), Batches({"a": ["p"]}))


@pytest.mark.parametrize("held", [tuple, lambda labels: TextLevels.of(pl.Series(labels))])
@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("id == 'k7'", ["FALSE", "TRUE", None, "FALSE", "TRUE"]),
        ("'k8' != id", ["TRUE", "TRUE", None, "TRUE", "TRUE"]),
        ("id == '\ud800'", ["FALSE", "FALSE", None, "FALSE", "FALSE"]),
        ("id == id", ["TRUE", "TRUE", None, "TRUE", "TRUE"]),
        ("id %in% c('k0', 'other', 'k90')", ["TRUE", "FALSE", "FALSE", "TRUE", "FALSE"]),
        ("id < 'k8'", ["FALSE", "TRUE", None, "TRUE", "TRUE"]),
        ("ifelse(id == 'k7', 'seven', id)", ["k90", "seven", None, "k0", "seven"]),
        ("factor(id, c('k7', 'k0'))", [None, "k7", None, "k0", "k7"]),
    ],
)
def test_a_batch_that_uses_few_of_its_levels(held, expression, expected):
    ids = Factor(np.array([90, 7, -1, 0, 7], np.int32), held([f"k{number}" for number in range(100)]))
    result = evaluate(parse(expression), Batch({"id": ids}, 5))
    assert [result.levels[code] if code >= 0 else None for code in result.codes] == expected
