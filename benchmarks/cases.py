"""The rows of the benchmark table. A family of rows is a module in this folder with a dict `CASES` of `work.Case`."""

from importlib import import_module

from work import Case

FAMILIES = (
    "fits",
    "analyses",
    "means",
    "effects",
    "checks",
    "groups",
    "tables",
    "panels",
    "streams",
)

CASES: dict[str, Case] = {name: case for family in FAMILIES for name, case in import_module(family).CASES.items()}
