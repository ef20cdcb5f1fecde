"""Moved."""

from linmod.data.codes import encode_list as encode_list
from linmod.data.codes import encode_series as encode_series
from linmod.data.codes import recode as recode
from linmod.data.labels import as_level as as_level
