import numpy as np
import pytest
from matplotlib.figure import Figure
from support.plot_reading import layout_faults, rendered_texts

from linmod import lm
from linmod.plots.lettering import fitted, width_of

AWKWARD = ["$x$", "<script>", "_first", "a_b & c", "a|b", r"$\nonsense$"]
LONG = "Concentration of dissolved organic carbon in the upper soil horizon (mg per litre)"


def model_with(response, number, factor, levels):
    rng, rows = np.random.default_rng(0), 6 * len(levels)
    data = {response: rng.normal(size=rows), number: rng.normal(size=rows), factor: levels * 6}
    return lm(f"`{response}` ~ `{number}` * `{factor}`", data)


@pytest.mark.parametrize(
    ("method", "arguments", "expected"),
    [
        ("plot_fit", (), ["$y$", "$z$", "$g$", *AWKWARD]),
        ("plot_fit", ("$g$",), ["$y$", "$z$", "$g$", *AWKWARD]),
        ("plot_pairs", (), ["$y$", "$z$", "$g$", *AWKWARD]),
        ("plot_terms", (), ["$z$", "$g$", *AWKWARD]),
        ("plot_residuals", (), ["$z$", "$g$", *AWKWARD]),
        ("plot_coefficients", (), ["`$z$`", "`$g$`a_b & c"]),
    ],
)
def test_names_appear_as_typed(method, arguments, expected):
    texts = rendered_texts(getattr(model_with("$y$", "$z$", "$g$", AWKWARD), method)(*arguments))
    assert set(expected) <= {text.get_text().replace("\n", " ") for text in texts}
    assert not any(text.get_parse_math() for text in texts if "$" in text.get_text())


@pytest.mark.parametrize(
    "method", ["plot", "plot_fit", "plot_residuals", "plot_coefficients", "plot_pairs", "plot_terms", "plot_added"]
)
@pytest.mark.parametrize("levels", [[f"{LONG} {end}" for end in "ABC"], [f"SITE {n}" for n in range(60)]], ids=len)
def test_long_names_and_many_levels_neither_overlap_nor_leave_the_page(method, levels):
    model = model_with(f"{LONG} after", f"{LONG} before", f"{LONG} class", levels)
    assert layout_faults(getattr(model, method)()) == []


@pytest.mark.parametrize("layout", [None, "constrained"])
@pytest.mark.parametrize("method", ["plot_fit", "plot_coefficients"])
def test_captions_and_legends_stay_in_view_on_the_users_axes(method, layout):
    figure, model = (
        Figure(figsize=(6.4, 8), layout=layout),
        model_with("y", "x", "site", ["upper meadow", "lower meadow"]),
    )
    for ax in figure.subplots(2, gridspec_kw={"hspace": 0.25}):
        getattr(model.update(se="HC1"), method)(ax=ax)
    assert layout_faults(figure) == []


@pytest.mark.parametrize("lines", [1, 2, 3])
@pytest.mark.parametrize("text", [LONG, LONG.upper(), LONG.replace(" ", "_"), "土壌" * 40])
def test_fitted_text_keeps_both_its_ends(text, lines):
    result = fitted(text, 1.5, 10, lines).split("\n")
    assert len(result) <= lines
    assert all(width_of(line, 10) <= 1.5 for line in result)
    assert (result[0][:4], result[-1][-4:]) == (text[:4], text[-4:])
