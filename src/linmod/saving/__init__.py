"""Fitted models as JSON files, without their rows. docs/saved-models.md describes the format.

`format.py` declares what a file holds, and `damage.py` holds a file to that. The `saved_*` modules turn a fit into
those parts and back. `migrations.py` brings older files up to date, `encoding.py` spells the JSON and its checksum,
and `file.py` reads and writes.
"""

from linmod.saving.file import data_files, load, save
from linmod.saving.saved_options import refuse_lost_arrays

__all__ = ["data_files", "load", "refuse_lost_arrays", "save"]
