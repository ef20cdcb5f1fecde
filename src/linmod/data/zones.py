"""Time zones. A batch holds instants, in seconds since 1970 in UTC; people write the time on a local clock."""

from __future__ import annotations

import datetime as dt
import re
from collections.abc import Callable
from typing import Any

import numpy as np

from linmod.arrays import Floats, Numbers
from linmod.errors import DataError

_EPOCH = dt.datetime(1970, 1, 1)
_QUARTER_HOUR = 900  # clocks are changed only on one
_SPAN = (-62e9, 253e9)  # within the years that Python's datetime holds


def zone_name(zone: Any) -> str:
    """A `tzinfo` of any library, as "Europe/Paris" or "+05:30"."""
    if name := getattr(zone, "key", None) or getattr(zone, "zone", None):
        return str(name)
    if (offset := zone.utcoffset(None)) is not None:
        return dt.time(tzinfo=dt.timezone(offset)).isoformat().removeprefix("00:00:00") if offset else "UTC"
    path = str(getattr(zone, "_filename", ""))  # dateutil keeps no other name
    return "UTC" if not path or path.startswith("/etc/") else path.rpartition("zoneinfo/")[2]


def zone_named(name: str | None) -> dt.tzinfo:
    import zoneinfo

    if name in (None, "UTC"):
        return dt.UTC
    try:
        if re.match("[-+]", name):
            return dt.datetime.strptime(name, "%z").tzinfo or dt.UTC
        return zoneinfo.ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise DataError(f'The time zone "{name}" is not known here. Convert the column to UTC.') from None


def to_clock(instants: Numbers, zone: str | None) -> Floats:
    """What a clock in the zone shows at these instants."""
    local, start = zone_named(zone), _EPOCH.replace(tzinfo=dt.UTC)
    return instants + _offsets(instants, lambda since: (start + since).astimezone(local))


def to_instants(clock: Numbers, zone: str | None) -> Floats:
    """The reverse of `to_clock`. Of a time that the clock shows twice, the first is meant."""
    start = _EPOCH.replace(tzinfo=zone_named(zone))
    return clock - _offsets(clock, lambda since: start + since)


def _offsets(seconds: Numbers, local_time: Callable[[dt.timedelta], dt.datetime]) -> Floats:
    quarters, quarter_of_row = np.unique(np.nan_to_num(seconds).clip(*_SPAN) // _QUARTER_HOUR, return_inverse=True)
    offsets = (local_time(dt.timedelta(seconds=_QUARTER_HOUR * quarter)).utcoffset() for quarter in quarters.tolist())
    return np.array([offset.total_seconds() if offset else 0.0 for offset in offsets])[quarter_of_row]
