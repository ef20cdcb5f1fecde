import pytest

from linmod.errors import FormulaError
from linmod.formula import expand, parse, update


def test_updates_are_rs(r_update):
    assert update(expand(parse(r_update["old"]), ()), r_update["new"]) == r_update["updated"]


def test_the_old_dot_stays_expanded():
    assert update(expand(parse("y ~ ."), ["a", "y", "b c"]), ". ~ . - a") == "y ~ `b c`"


@pytest.mark.parametrize(
    ("new", "advice"),
    [(". + x", "needs a ~"), ("~ . + x^2", r"I\(x\^2\)"), ("~ . + (1 | g)", "mixed models"), ("1 ~ .", "no column")],
)
def test_mistakes_are_explained(new, advice):
    with pytest.raises(FormulaError, match=advice):
        update(expand(parse("y ~ x"), ()), new)
