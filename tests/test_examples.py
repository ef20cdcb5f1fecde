"""Every public callable has typed arguments, and a docstring with its arguments, its result and an example that runs.

The numbers that the examples print are R's.
"""

import doctest
import inspect
import re
import shutil
from pathlib import Path

import numpy as np
import pytest

import linmod
from linmod.explain import Text
from linmod.inference.checks import Check, Checks


def members(owner):
    """The public methods and properties that linmod wrote for this class, inherited or not."""
    for base in owner.__mro__:
        if base.__module__.startswith("linmod."):
            for name, member in vars(base).items():
                if not name.startswith("_") and isinstance(
                    member, property | classmethod | staticmethod | type(members)
                ):
                    yield f"{owner.__name__}.{name}", getattr(owner, name)


def public_callables():
    exported = [getattr(module, name) for module in (linmod, linmod.datasets) for name in module.__all__]
    for each in [*exported, Check, Checks, Text]:
        if inspect.isfunction(each):
            yield each.__name__, each
        elif inspect.isclass(each) and not issubclass(each, Exception):
            yield each.__name__, each
            yield from members(each)


PUBLIC = dict(public_callables())


def section(docstring, title):
    return "".join(re.findall(rf"^{title}:\n((?:    .*\n|\n)+)", docstring + "\n", re.MULTILINE))


def omissions(public):
    """What the signature and the docstring lack. A class or a property needs only an example."""
    docstring = inspect.cleandoc(public.__doc__ or "")
    if ">>> " not in section(docstring, "Examples"):
        yield "an example"
    if not inspect.isfunction(public) and not inspect.ismethod(public):
        return
    signature = inspect.signature(public)
    described = re.findall(r"^    \**(\w+): ", section(docstring, "(?:Keyword )?Args"), re.MULTILINE)
    for name, parameter in signature.parameters.items():
        if name != "self" and parameter.annotation is parameter.empty:
            yield f"the type of {name}"
        if name != "self" and name not in described and "options" not in described:
            yield f"a description of {name}"
    if signature.return_annotation is signature.empty:
        yield "the type of the result"
    elif signature.return_annotation not in (None, "None") and not section(docstring, "Returns"):
        yield "a description of the result"


def test_inherited_methods_and_data_sets_are_found():
    assert {"lm", "read", "mites", "Model.predict", "Model.nobs", "Table.stack", "Table.to_csv"} <= PUBLIC.keys()


def test_each_omission_is_noticed():
    def bare(x) -> int:
        """One line."""

    assert list(omissions(bare)) == ["an example", "the type of x", "a description of x", "a description of the result"]


@pytest.mark.parametrize("name", PUBLIC)
def test_it_is_documented(name):
    assert not list(omissions(PUBLIC[name]))


@pytest.mark.parametrize("name", PUBLIC)
def test_its_example_runs(name, tmp_path, monkeypatch):
    if name.endswith("to_pandas"):
        pytest.importorskip("pandas")
    if name.endswith("to_docx"):
        pytest.importorskip("docx")
    monkeypatch.chdir(tmp_path)
    shutil.copy(Path(linmod.datasets.__file__).with_name("mites.csv"), tmp_path)
    names = {
        "linmod": linmod,
        "lm": linmod.lm,
        "np": np,
        "model": linmod.lm("abundance ~ WatrCont + Topo", "mites.csv"),
    }
    example = doctest.DocTestParser().get_doctest(PUBLIC[name].__doc__, names, name, None, None)
    runner = doctest.DocTestRunner(verbose=False, optionflags=doctest.NORMALIZE_WHITESPACE | doctest.ELLIPSIS)
    report = []
    result = runner.run(example, out=report.append)
    assert result.attempted
    assert not result.failed, "".join(report)
