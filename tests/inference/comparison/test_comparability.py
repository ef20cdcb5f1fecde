import numpy as np
import polars as pl
import pytest
from support.comparing_cases import DATA, fit, reloaded

from linmod import LinmodError, anova, compare, lm

ROWS = np.arange(64)
DIFFERENT = [
    ("y ~ x + gappy", {}, "different rows, 64 and 60"),
    ("log(y) ~ x", {}, "different responses, y and log"),
    ("y ~ x", {"weights": "w"}, "different weights"),
    ("y ~ x", {"data": DATA | {"y": DATA["u"]}}, "different values of y"),
]


@pytest.mark.parametrize("function", [anova, compare])
@pytest.mark.parametrize("saved", [False, True])
@pytest.mark.parametrize(("formula", "changes", "message"), DIFFERENT)
def test_unlike_models_are_refused(function, saved, formula, changes, message, tmp_path):
    first = fit("y ~ 1")
    second = first.update(formula, **changes)
    with pytest.raises(LinmodError, match=message):
        function(first, reloaded(second, tmp_path) if saved else second)


def test_equal_counts_and_responses_do_not_hide_different_rows():
    data = DATA | {"y": ROWS % 2}
    first = lm("y ~ x", data, subset=ROWS != 0)
    with pytest.raises(LinmodError, match="different rows, though each has 63"):
        anova(first, first.update(". ~ . + a", subset=ROWS != 2))


def test_shuffled_weights_or_responses_are_noticed():
    first = fit("y ~ x", weights=DATA["w"])
    for changes in ({"weights": DATA["w"][::-1]}, {"data": DATA | {"y": DATA["y"][::-1]}}):
        with pytest.raises(LinmodError, match="cannot be compared"):
            anova(first, first.update(". ~ . + a", **changes))


def test_offsets_may_differ():
    table = compare(fit("y ~ x", offset=DATA["z"]), fit("y ~ x", offset=DATA["v"]), fit("y ~ x + offset(u)"))
    assert len(set(table["aic"])) == 3


def test_many_batches_give_one_digest(tmp_path):
    frame = pl.DataFrame(DATA).sample(100_000, with_replacement=True, seed=1)
    frame.write_parquet(tmp_path / "data.parquet", row_group_size=7001)
    small = lm("y ~ gappy", tmp_path / "data.parquet", weights="w0")
    assert anova(small, lm("y ~ gappy + x", frame, weights="w0"))["df"][1] == 1


def test_the_same_rows_may_come_from_anywhere(tmp_path):
    frame = pl.DataFrame(DATA)
    frame.write_csv(tmp_path / "data.csv")
    large = fit("y ~ x + gappy")
    expected = np.asarray(anova(fit("y ~ x", subset="!is.na(gappy)"), large))
    for small in (
        lm("y ~ x", frame.drop_nulls()),
        lm("y ~ x", tmp_path / "data.csv", subset="!is.na(gappy)"),
        lm("I(y + 0) ~ x", frame, weights="1 - is.na(gappy)"),
    ):
        np.testing.assert_allclose(np.asarray(anova(small, large)), expected)
