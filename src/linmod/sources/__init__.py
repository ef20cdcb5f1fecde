"""The user's data, whatever holds it, as batches of columns that can be read more than once."""

from linmod.sources.attachment import attach
from linmod.sources.batch import FACTOR_KINDS, LOGICAL_LEVELS, Batch, Column, Factor, Kind
from linmod.sources.conversion import convert
from linmod.sources.names import match_column, suggest_column
from linmod.sources.opening import open_data, open_newdata
from linmod.sources.source import Dataset, Source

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
