import itertools

import numpy as np
import pytest
from support.contrast_cases import DATA

from linmod import LinmodError, lm
from linmod.inference.emmeans.letters import letters_of


@pytest.mark.parametrize("seed", range(20))
def test_two_means_share_a_letter_unless_they_differ(seed):
    random = np.random.default_rng(seed)
    means, differs = random.normal(size=9), random.random(36) < random.random()
    letters = letters_of(means, differs)
    assert [set(a).isdisjoint(b) for a, b in itertools.combinations(letters, 2)] == differs.tolist()
    assert all(letters)
    assert letters[means.argmin()].startswith("a")


def test_a_chain_of_overlapping_means_has_the_textbook_letters():
    means = np.array([3.0, 0, 1, 2, 9])
    differs = np.array([abs(a - b) > 1.5 for a, b in itertools.combinations(means, 2)])
    assert letters_of(means, differs) == ["c", "a", "ab", "bc", "d"]


def test_letters_go_on_after_the_alphabet():
    assert letters_of(np.arange(54.0), np.ones(54 * 53 // 2, bool))[-3:] == ["Z", "a1", "b1"]


@pytest.mark.parametrize("options", [{}, {"adjust": "none"}, {"level": 0.6}])
def test_letters_follow_pairs_within_each_group(options):
    model = lm("log(y) ~ a * b", DATA, se="HC1")
    letters = model.emmeans("a", by="b", letters=True, **options)["letters"].reshape(2, 5)
    apart = [set(a).isdisjoint(b) for group in letters for a, b in itertools.combinations(group, 2)]
    assert apart == (model.pairs("a", by="b", **options)["p_value"] < 1 - options.get("level", 0.95)).tolist()


def test_the_lowest_mean_shown_has_a_and_an_unknown_one_has_none():
    table = lm("I(1/y) ~ a * b", DATA, subset='!(a == "C" & b == "v")').emmeans("a", letters=True, scale="response")
    assert table["letters"][np.nanargmin(table["estimate"])].startswith("a")
    assert table["letters"][2] == ""


def test_means_that_cannot_be_tested_get_no_letters():
    with pytest.raises(LinmodError, match="no standard error"):
        lm("y ~ g", {"y": [1.0, 2, 4], "g": list("abc")}).emmeans("g", letters=True)
