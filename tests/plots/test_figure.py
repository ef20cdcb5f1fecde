import os
import subprocess
import sys

import pytest
from support.plot_reading import DATA

from linmod import LinmodError, lm
from linmod.plots import save_figure

SETUP = "from linmod import lm, datasets\nmodel = lm('y ~ x', datasets.fertilizer())\n"


def run(script):
    environment = os.environ | {"MPLBACKEND": "agg"}
    done = subprocess.run([sys.executable, "-c", SETUP + script], capture_output=True, text=True, env=environment)
    assert done.returncode == 0, done.stderr
    return done.stdout.splitlines()[-1]


@pytest.fixture(scope="module")
def figure():
    return lm("y ~ x", DATA["fertilizer"]).plot_fit()


@pytest.mark.parametrize(("name", "start"), [("a.png", b"\x89PNG"), ("a.svg", b"<?xml"), ("a.PDF", b"%PDF")])
def test_the_name_picks_the_format(figure, tmp_path, name, start):
    save_figure(figure, tmp_path / name)
    assert (tmp_path / name).read_bytes().startswith(start)


def test_a_refusal_writes_nothing(figure, tmp_path):
    (data := tmp_path / "data.png").write_text("y,x")
    with pytest.raises(LinmodError, match="is an input"):
        save_figure(figure, data, [data])
    with pytest.raises(LinmodError, match="End the name in"):
        save_figure(figure, tmp_path / "plot.docx")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["y,x"]


def test_pyplot_and_the_settings_are_left_alone_until_a_window_is_asked_for():
    script = """
import sys
assert "matplotlib" not in sys.modules
import matplotlib
before = dict(dict.items(matplotlib.rcParams))
figures = [model.plot(), model.plot_fit(), model.plot_residuals(), model.plot_coefficients(), model.plot_pairs()]
assert "matplotlib.pyplot" not in sys.modules and before == dict(dict.items(matplotlib.rcParams))
figures[1].show()
figures[1].show()
from matplotlib import pyplot
print([figures.index(pyplot.figure(number)) for number in pyplot.get_fignums()])
"""
    assert run(script) == "[1]"


def test_a_notebook_shows_a_plot_once_with_or_without_the_inline_backend():
    pytest.importorskip("IPython")
    script = """
from IPython.core.interactiveshell import InteractiveShell
shell = InteractiveShell.instance(user_ns={"model": model})
shell.display_formatter.active_types, shell.enable_gui = shell.display_formatter.format_types, lambda gui: None
shown, counts = [], []
shell.displayhook.write_format_data = shell.display_pub.publish = lambda data, *_, **__: shown.append(data)
for cell in ["model.plot_fit()", "%matplotlib inline", "model.plot_fit()", "model.plot_fit().show()", "1"]:
    shown.clear()
    shell.run_cell(cell).raise_error()
    counts.append(sum("image/png" in data for data in shown))
print("\\n", counts, sep="")
"""
    assert run(script) == "[1, 0, 1, 1, 0]"
