"""Groups and subsets go by the zone of their own column."""

import datetime as dt
from zoneinfo import ZoneInfo

from linmod import lm, lm_by

START = dt.datetime(2024, 10, 26, 22, 30, tzinfo=dt.UTC)  # Paris repeats an hour that night


def hours(zone):
    times = [(START + dt.timedelta(hours=row // 2)).astimezone(ZoneInfo(zone)) for row in range(10)]
    return {"t": times, "y": [float(row) for row in range(10)]}


def test_keys_are_on_the_clock_of_their_column():
    data = hours("Europe/Paris")
    models = lm_by("y ~ 1", data, by="t")
    assert [key.isoformat() for key in models] == [time.isoformat() for time in data["t"][::2]]
    assert models[data["t"][0]].nobs == 2
    assert models.tidy().to_polars()["t"].dt.epoch("s").to_list() == [time.timestamp() for time in data["t"][::2]]
    assert "02:30" in str(models.tidy())


def test_fits_with_one_formula_keep_their_own_zones():
    for zone, rows in (("UTC", 6), ("Europe/London", 8), ("Europe/Paris", 10), ("UTC", 6)):
        assert lm("y ~ 1", hours(zone), subset='t > "2024-10-27 00:00"').nobs == rows
