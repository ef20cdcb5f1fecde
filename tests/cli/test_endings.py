"""Interrupts and failed writes end without a traceback."""

import subprocess
import sys

import pytest

# Ctrl-C arrives while a module loads. Compiled modules replace the interrupt with an ImportError.
INTERRUPTED = """
import signal, sys
class Finder:
    def find_spec(self, name, *_):
        if name == sys.argv[1]:
            try:
                signal.raise_signal(signal.SIGINT)
            except KeyboardInterrupt:
                if name == "numpy":
                    raise ImportError(name) from None
                raise
sys.meta_path.insert(0, Finder())
from linmod.cli import main
main(["fit", "mites.csv", "abundance ~ Topo"])
"""

FULL_DISK = """
import resource, sys
import matplotlib.font_manager
from linmod.cli import main
resource.setrlimit(resource.RLIMIT_FSIZE, (3000, 3000))
main(["plot", "mites.csv", "abundance ~ Topo", "--kind", "coefficients", "-o", "plot.pdf"])
"""


@pytest.mark.parametrize("module", ["click", "numpy"])
def test_ctrl_c_during_start_up(module):
    result = subprocess.run([sys.executable, "-c", INTERRUPTED, module], capture_output=True, text=True, check=False)
    assert (result.returncode, result.stderr) == (130, "")


def test_a_pdf_that_cannot_be_written(folder):
    pytest.importorskip("resource")
    result = subprocess.run([sys.executable, "-B", "-c", FULL_DISK], capture_output=True, text=True, check=False)
    assert (result.returncode, result.stderr) == (1, "Error: Cannot write plot.pdf: File too large.\n")
    assert [path.name for path in folder.iterdir()] == ["mites.csv"]
