import tracemalloc

import numpy as np
import pytest
from scipy.special import ndtri
from support.plot_reading import DATA, drawn, points_in

from linmod import LinmodError, lm, load
from linmod.data import memory
from linmod.plots.plotted_rows import points

ROWS = 150_000


def large(rows=ROWS):
    rng = np.random.default_rng(0)
    x = rng.normal(size=rows)
    y = x + rng.standard_t(5, rows)
    y[::10] = np.nan
    return {"x": x, "y": y}


@pytest.fixture(scope="module")
def model():
    return lm("y ~ x", large())


def test_the_sample_keeps_the_extreme_rows_with_their_own_values(model):
    kept = points(model._fit, influence=True).measures
    rows = kept.row.astype(int) - 1
    assert len(set(rows)) == len(rows) < 6_000
    measures = {"residual": model.residuals(), "leverage": model.hatvalues(), "cook": model.cooks_distance()}
    for name, values in measures.items():
        np.testing.assert_array_equal(getattr(kept, name), values[rows])
        assert set(np.argsort(-np.abs(values))[:20]) <= set(rows)


def test_the_sample_is_spread_evenly_over_the_rows(model):
    kept = points(model._fit)
    counts = np.histogram(kept.measures.row[kept.random], 10, (0, ROWS))[0]
    assert np.abs(counts - 500).max() < 4 * np.sqrt(500)


def test_the_sample_does_not_depend_on_the_batches(model, monkeypatch):
    whole = points(model._fit).measures.row
    monkeypatch.setattr(memory, "BATCH_ROWS", 7_001)
    np.testing.assert_array_equal(points(lm("y ~ x", large())._fit).measures.row, whole)


def test_the_quantile_plot_is_exact_in_the_tails_and_close_between(model):
    standardised = model.rstandard()
    ordered = np.sort(standardised)[: model.nobs]
    quantiles = ndtri((np.arange(model.nobs) + 0.5) / model.nobs)
    (ax,) = model.plot("qq").axes
    shown = points_in(ax)
    for end in (slice(1_000), slice(-1_000, None)):
        np.testing.assert_allclose(shown[end], np.c_[quantiles, ordered][end])
    np.testing.assert_allclose(shown[:, 0], np.interp(shown[:, 1], ordered, quantiles), atol=0.1)
    assert {int(label.get_text()) - 1 for label in drawn(ax, "row")} == set(np.argsort(-np.abs(standardised))[:3])


def test_the_histogram_counts_every_row(model):
    counts, edges, _ = drawn(model.plot_residuals().axes[0], "histogram")[0].get_data()
    assert counts.sum() == model.nobs
    np.testing.assert_array_equal(counts, np.histogram(model.residuals(), edges)[0])


@pytest.mark.parametrize("method", ["plot", "plot_fit", "plot_residuals", "plot_pairs", "plot_terms", "plot_added"])
def test_a_sample_is_labelled_as_one(model, method):
    assert "of the 135,000 rows" in getattr(model, method)().get_supxlabel().replace("\n", " ")


def test_memory_does_not_grow_with_the_rows(monkeypatch):
    monkeypatch.setattr(memory, "BATCH_ROWS", 8_192)
    monkeypatch.setattr(memory, "map_ordered", lambda function, items: (function(item) for item in items))
    peaks = []
    for fit in (lm("y ~ x", large(rows))._fit for rows in (ROWS, 4 * ROWS)):
        tracemalloc.start()
        points(fit, influence=True)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.2 * peaks[0]


def test_a_loaded_model_can_plot_only_its_coefficients(tmp_path):
    lm("y ~ x", DATA["fertilizer"]).save(tmp_path / "model.json")
    loaded = load(tmp_path / "model.json")
    assert len(drawn(loaded.plot_coefficients().axes[0], "estimates")) == 1
    with pytest.raises(LinmodError, match="needs the rows"):
        loaded.plot_fit()


@pytest.mark.parametrize("method", ["plot", "plot_fit", "plot_residuals", "plot_terms", "plot_added"])
def test_frequencies_draw_what_the_repeated_rows_do(method):
    counts, data = np.arange(32) % 4, {name: np.array(DATA["cars"][name]) for name in ("mpg", "wt", "disp")}
    repeated = {name: values.repeat(counts) for name, values in data.items()}
    models = lm("mpg ~ wt + disp", data, frequency=counts), lm("mpg ~ wt + disp", repeated)
    for ax, other in zip(*(getattr(each, method)().axes for each in models), strict=True):
        for dots, expected in zip(drawn(ax, "points"), drawn(other, "points"), strict=True):
            np.testing.assert_allclose(dots.get_offsets(), expected.get_offsets(), atol=1e-9)
            np.testing.assert_allclose(dots.get_sizes(), expected.get_sizes())
        np.testing.assert_allclose(ax.viewLim.bounds, other.viewLim.bounds)


def test_huge_frequencies_are_sampled_in_proportion():
    counts = np.array([4, 3, 2, 1, 0]) * 10**11 + 1
    model = lm("y ~ x", {"x": [1, 2, 3, 4, 5], "y": [1, 3, 2, 5, 40]}, frequency=counts)
    kept = points(model._fit, influence=True)
    np.testing.assert_allclose(
        np.bincount(kept.measures.row[kept.random].astype(int))[1:], [2000, 1500, 1000, 500], atol=1
    )
    assert kept.measures.row[~kept.random].tolist() == [5]
    assert np.count_nonzero(kept.tails > 10) == 1
    assert "5" in {label.get_text() for label in drawn(model.plot("qq").axes[0], "row")}
