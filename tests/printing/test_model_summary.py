import dataclasses
import pickle
from xml.etree import ElementTree

import numpy as np
import pytest

from linmod.printing import Summary, Table


@pytest.fixture
def summary():
    row = {"term": ("<script>",), "estimate": [2.0], "std_error": [1.0], "statistic": [2.0], "p_value": [0.3]}
    return Summary("lm(y ~ 1)", Table(row), 1.5, 0.0, np.nan, None, 1, np.array([-1.0, 1.0]), notes=("HC3 errors",))


def test_notes_come_last(summary):
    assert str(summary).endswith("1.5 on 1 degrees of freedom\nHC3 errors\n")


def test_a_notebook_shows_the_same_text(summary):
    assert ElementTree.fromstring(summary._repr_html_()).text == str(summary).strip("\n")


def test_it_survives_pickling_and_cannot_be_changed(summary):
    assert str(pickle.loads(pickle.dumps(summary))) == str(summary)
    with pytest.raises(dataclasses.FrozenInstanceError):
        summary.sigma = 0
