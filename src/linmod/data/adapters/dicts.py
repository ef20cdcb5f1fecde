"""Moved."""

from linmod.data.adapters.memory_datasets import COPIED_CELLS as COPIED_CELLS
