"""Fitted models as JSON files, without their rows. docs/saved-models.md defines the format."""

from linmod.saving.file import load, save

__all__ = ["load", "save"]
