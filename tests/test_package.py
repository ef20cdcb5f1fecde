"""What `import linmod` offers, and what it does not load."""

import subprocess
import sys
from pathlib import Path

import pytest

import linmod

MITES = Path(linmod.__file__).parent / "datasets" / "mites.csv"
HEAVY = {"matplotlib", "pandas", "pyarrow", "scipy.stats", "scipy.interpolate", "jinja2", "rich"}


def loaded_by(code):
    program = f"import atexit, sys\natexit.register(lambda: print(*sys.modules))\n{code}"
    return set(subprocess.check_output([sys.executable, "-c", program], text=True).splitlines()[-1].split())


def test_every_public_name_resolves():
    assert all(getattr(linmod, name) for name in linmod.__all__)
    assert set(linmod.__all__) <= set(dir(linmod))
    assert linmod.read(MITES, separator=",").shape == (70, 6)
    with pytest.raises(AttributeError, match="no attribute 'glm'"):
        _ = linmod.glm


def test_a_fit_of_a_dict_loads_nothing_heavy():
    code = "from linmod import lm; lm('y ~ x', {'x': [1, 2, 3], 'y': [1, 3, 4]}).tidy()"
    assert not loaded_by(code) & {*HEAVY, "polars", "click"}


def test_the_fit_command_loads_nothing_heavy():
    assert not loaded_by(f"from linmod.cli import main; main(['fit', {str(MITES)!r}, 'abundance ~ .'])") & HEAVY


def test_neither_the_import_nor_help_waits_for_numpy():
    assert not loaded_by("import linmod.cli; linmod.cli.main(['fit', '--help'])") & {*HEAVY, "numpy", "polars"}
