"""Moved."""

from linmod.data.labels import SECONDS_PER_DAY as SECONDS_PER_DAY
from linmod.data.labels import category_name as category_name
from linmod.data.labels import in_quotes as in_quotes
from linmod.data.labels import label_of as label_of
from linmod.data.labels import number_in as number_in
from linmod.data.labels import number_key as number_key
from linmod.data.labels import stored_label as stored_label
