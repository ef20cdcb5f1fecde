"""Every kind of result, as a real Jupyter kernel shows it."""

import base64
from pathlib import Path

import pytest

import linmod

pytestmark = pytest.mark.notebook

SETUP = """
import linmod
from linmod import lm

d = linmod.datasets.mites()
m = lm("abundance ~ WatrCont + Topo", d)
big = m.update(". ~ . + Shrub")
"""
HTML, MARKDOWN, LATEX, PICTURE, TEXT = "text/html", "text/markdown", "text/latex", "image/png", "text/plain"
# Each cell, the richest form that it should show, and something that must be in that form.
CELLS = [
    ("m", HTML, "TopoHummock"),
    ("m.summary()", HTML, "Residual standard error"),
    ("m.coef()", TEXT, "TopoHummock"),
    ("m.tidy()", HTML, "<table"),
    ("m.anova()", HTML, "Residuals"),
    ("m.augment()", HTML, "<table"),
    ("m.predict(d[:2])", TEXT, "array("),
    ("big.emmeans('Shrub', letters=True)", HTML, "Many"),
    ("big.pairs('Shrub')", HTML, "Tukey"),
    ("m.average_effects()", HTML, "WatrCont"),
    ("lm('SubsDens ~ WatrCont', d).boxcox()", HTML, "<table"),
    ("lm('abundance ~ WatrCont | Shrub', d).fixed_effects()", HTML, "Many"),
    ("linmod.compare(m, big)", HTML, "<table"),
    ("linmod.regression_table(m, big)", HTML, "ShrubMany"),
    ("linmod.lm_by('abundance ~ WatrCont', d, 'Topo')", HTML, "Hummock"),
    ("linmod.lm_many('cbind(abundance, SubsDens) ~ Topo', d).manova()", HTML, "Pillai"),
    ("m.check()", HTML, "<table"),
    ("m.explain()", MARKDOWN, "Hummock"),
    ("m.equation()", LATEX, "WatrCont"),
    ("m.plot()", PICTURE, None),
    ("m.plot_fit()", PICTURE, None),
    ("big.emmeans('Shrub').plot()", PICTURE, None),
    # A backend that draws open figures at the end of a cell must not show one a second time.
    ("%matplotlib inline\nm.plot_coefficients()", PICTURE, None),
]


@pytest.fixture(scope="module")
def outputs(tmp_path_factory):
    nbclient, nbformat = pytest.importorskip("nbclient"), pytest.importorskip("nbformat")
    pytest.importorskip("ipykernel")
    setup = f"import sys\nsys.path.insert(0, {str(Path(linmod.__file__).parents[1])!r})\n{SETUP}"
    sources = [setup, *(source for source, _, _ in CELLS)]
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, sources)))
    folder = str(tmp_path_factory.mktemp("notebook"))
    nbclient.NotebookClient(notebook, kernel_name="python3", resources={"metadata": {"path": folder}}).execute()
    return {cell.source: cell.outputs for cell in notebook.cells}


@pytest.mark.parametrize(("source", "form", "expected"), CELLS, ids=[source for source, _, _ in CELLS])
def test_a_result_is_shown_once(outputs, source, form, expected):
    (output,) = outputs[source]
    assert output.output_type == "execute_result"
    assert " object at 0x" not in output.data[TEXT]
    if form == PICTURE:
        assert base64.b64decode(output.data[form]).startswith(b"\x89PNG")
    else:
        assert expected in output.data[form]
