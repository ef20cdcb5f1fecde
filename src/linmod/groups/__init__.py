"""Many models from the same passes over the data: one per group of rows, or one per response."""

from linmod.groups.by import lm_by
from linmod.groups.many import lm_many
from linmod.groups.models import Models

__all__ = ["Models", "lm_by", "lm_many"]
