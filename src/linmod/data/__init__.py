"""The user's data, whatever holds it, as batches of columns that can be read more than once."""

from linmod.data.batch import FACTOR_KINDS, LOGICAL_LEVELS, Batch, Column, Factor, Kind
from linmod.data.conversion import convert
from linmod.data.derived import attach
from linmod.data.names import match_column, suggest_column
from linmod.data.opening import open_data, open_newdata
from linmod.data.source import Dataset, Source

__all__ = [
    "FACTOR_KINDS",
    "LOGICAL_LEVELS",
    "Batch",
    "Column",
    "Dataset",
    "Factor",
    "Kind",
    "Source",
    "attach",
    "convert",
    "match_column",
    "open_data",
    "open_newdata",
    "suggest_column",
]
