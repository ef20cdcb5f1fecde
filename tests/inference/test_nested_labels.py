"""Type III tests are the same whether nested levels reuse their labels or have their own."""

import numpy as np
import pytest

from linmod import lm, load

SITES, PLOTS = "AAAAAAABBBBBBBB", "112223311112233"
DATA = {
    "site": list(SITES),
    "reused": list(PLOTS),
    "unique": [site + plot for site, plot in zip(SITES, PLOTS, strict=True)],
    "x": [3, 1, 4, 1, 5, 9, 2, 6, 5, 3, 5, 8, 9, 7, 9],
    "y": [2, 7, 1, 8, 2, 8, 1, 18, 12, 18, 14, 15, 19, 10, 14],
}
# car::Anova(lm(y ~ x + site / reused), type = 3) with contr.sum
FROM_CAR = [0.122373557521690, 12.898804175602766, 0.552775636240522]


@pytest.mark.parametrize("terms", ["site / reused", "site / unique", "site + unique"])
def test_against_car(terms, tmp_path):
    model = lm(f"y ~ x + {terms}", DATA)
    model.save(tmp_path / "model.json")
    for table in (model.anova(3), load(tmp_path / "model.json").anova(3)):
        assert table["df"].tolist() == [1, 1, 4, 8]
        np.testing.assert_allclose(table["statistic"][:3], FROM_CAR, rtol=1e-11)


@pytest.mark.parametrize("options", [{}, {"se": "HC1"}, {"weights": "w"}])
@pytest.mark.parametrize("terms", ["a / {b} / {c}", "a / {b} / c", "a / b / {c}", "(a / {b}) * c", "(a / {b}) * x"])
def test_deeper_designs(terms, options):
    random = np.random.default_rng(0)
    a, b, c = np.repeat(np.indices((3, 3, 2)).reshape(3, -1), random.integers(2, 5, 18), axis=1).astype(str)
    x, y = random.normal(size=(2, len(a)))
    data = {"a": a, "b": b, "c": c, "ab": a + b, "abc": a + b + c, "x": x, "y": y, "w": np.exp(x)}
    reused = lm("y ~ " + terms.format(b="b", c="c"), data, **options).anova(3)
    unique = lm("y ~ " + terms.format(b="ab", c="abc"), data, **options).anova(3)
    assert unique["df"].tolist() == reused["df"].tolist()
    np.testing.assert_allclose(unique["statistic"], reused["statistic"], rtol=1e-9)
