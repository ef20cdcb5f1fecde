"""Moved."""

from linmod.data.names import find_columns
from linmod.groups.views import NamesOnly as Unread

__all__ = ["Unread", "find_columns"]
