"""Fitted models as JSON files, without their rows. docs/saved-models.md defines the format."""

from linmod.saving.file import data_files, load, save
from linmod.saving.model import refuse_lost_arrays

__all__ = ["data_files", "load", "refuse_lost_arrays", "save"]
