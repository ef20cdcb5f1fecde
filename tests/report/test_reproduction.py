import shlex
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

import linmod.report
from linmod import datasets, lm
from linmod.cli.commands import program
from linmod.report.reproduction import reproduction

FORMULA = "abundance ~ WatrCont + Topo + Shrub"


@pytest.fixture
def reported(tmp_path, monkeypatch):
    """The fits that reports are asked for, in a folder with some data."""
    monkeypatch.chdir(tmp_path)
    mites = datasets.mites()
    mites = mites.with_columns(mites["Shrub"].cast(str).replace("Few", 'Few, "sparse"'))
    for name in ("my mites.csv", "-mites.csv"):
        mites.write_csv(Path(name))
    fits = []
    monkeypatch.setattr(linmod.report, "write_report", lambda fit, *_: fits.append(fit))
    return fits


@pytest.mark.parametrize(
    ("path", "options"),
    [
        ("my mites.csv", {}),
        ("-mites.csv", {"weights": "1 / SubsDens", "subset": "Substrate != 'Litter'", "offset": "-SubsDens"}),
        ("my*.csv", {"ordered": {"Shrub": ["None", 'Few, "sparse"', "Many"]}, "baseline": {"Topo": "Hummock"}}),
        ("my mites.csv", {"contrasts": {"Topo": "sum", "Shrub": [[1, 0], [0, 1], [-1, -1]]}, "se": "HC3", "tol": 1e-9}),
        ("my mites.csv", {"cluster": "Substrate"}),
    ],
)
def test_the_command_fits_the_same_model(reported, path, options):
    model = lm(FORMULA, path, **options)
    name, *arguments = shlex.split(reproduction(model._fit, "a report.html"))
    result = CliRunner().invoke(program, arguments, obj=arguments)
    assert (name, result.exit_code) == ("linmod", 0), result.output
    assert (reported[0].options, reported[0].data_name) == (model._fit.options, path)


def test_other_data_gets_a_python_call():
    model = lm("y ~ x", datasets.fertilizer(), weights=np.arange(1, 8), se="HC1")
    call = "lm('y ~ x', data, weights=weights, se='HC1').report('r.html')"
    assert reproduction(model._fit, "r.html") == f"from linmod import lm\n\n{call}"


def test_so_do_options_that_flags_cannot_spell(reported):
    model = lm("abundance ~ Topo", "my mites.csv", levels={"Topo": ["Hummock", "Blanket", " "]})
    assert "'my mites.csv', levels={'Topo': ['Hummock', 'Blanket', ' ']})" in reproduction(model._fit, "r.html")
