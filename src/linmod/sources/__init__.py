"""The user's data, whatever holds it, as batches of columns that can be read more than once."""

from linmod.sources.batch import FACTOR_KINDS, LOGICAL_LEVELS, Batch, Column, Factor, Kind
from linmod.sources.opening import open_data
from linmod.sources.source import Dataset, Source

__all__ = ["FACTOR_KINDS", "LOGICAL_LEVELS", "Batch", "Column", "Dataset", "Factor", "Kind", "Source", "open_data"]
