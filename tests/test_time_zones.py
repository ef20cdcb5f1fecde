"""A time written without a zone is in the zone of the column that it meets."""

import datetime as dt
from zoneinfo import ZoneInfo

import numpy as np
import polars as pl
import pytest

from linmod import lm, load

ZONE = ZoneInfo("America/Los_Angeles")
# Every hour from midnight on 9 March. The clocks go forward on the 10th, which has 23 hours.
TIMES = [(dt.datetime(2024, 3, 9, 8, tzinfo=dt.UTC) + dt.timedelta(hours=hour)).astimezone(ZONE) for hour in range(71)]
COLUMNS = {"t": TIMES, "y": np.arange(71.0), "day": [dt.date(2024, 3, 11)] * 71}


@pytest.fixture(params=["lists", "polars", "lazy", "parquet", "pandas", "arrow"])
def data(request, tmp_path):
    frame = pl.DataFrame(COLUMNS)
    frame.write_parquet(tmp_path / "a.parquet")
    if request.param == "pandas":
        return pytest.importorskip("pandas").DataFrame(COLUMNS)
    if request.param == "arrow":
        return pytest.importorskip("pyarrow").table(COLUMNS)
    return {"lists": COLUMNS, "polars": frame, "lazy": frame.lazy(), "parquet": tmp_path / "a.parquet"}[request.param]


@pytest.mark.parametrize(
    "subset",
    [
        't >= "2024-03-11"',
        '"2024-03-10 23:00" < t',
        't >= "2024-03-11 07:00Z"',
        't >= as.POSIXct("2024-03-11")',
        't >= as.POSIXct("2024-03-11 00:00-07:00")',
        't >= as.POSIXct("2024-03-11 01:00") - 3600',
        't >= as.POSIXct("2024-03-11 08:00Z") - 3600',
        't >= as.Date("2024-03-11")',
        't - as.POSIXct("2024-03-11") >= 0',
        't + 60 > "2024-03-11"',
        'as.numeric(t) >= as.numeric(as.POSIXct("2024-03-11"))',
        'ifelse(y > 0, t, 0) >= as.POSIXct("2024-03-11")',
        'as.numeric(cut(t, c(0, as.POSIXct("2024-03-11"), Inf), right = FALSE)) == 2',
        "t >= day",
        'as.Date(t) == "2024-03-11"',
    ],
)
def test_subsets(data, subset):
    assert lm("y ~ 1", data, subset=subset).coef()["(Intercept)"] == pytest.approx(np.arange(47, 71).mean())


def test_new_data_in_a_saved_model(data, tmp_path):
    model = lm("y ~ t", data)
    model.save(tmp_path / "model.json")
    midnight = dt.datetime(2024, 3, 11)
    elsewhere = midnight.replace(tzinfo=ZONE).astimezone(ZoneInfo("Asia/Tokyo"))
    spellings = ["2024-03-11", "2024-03-11 07:00Z", midnight, midnight.date(), np.datetime64(midnight), elsewhere]
    news = [{"t": time} for time in spellings] + [pl.DataFrame({"t": [time]}) for time in (midnight, elsewhere)]
    for number, cell in enumerate(["2024-03-11 00:00", "2024-03-11 09:00+02:00", "2024-03-11T07:00:00Z"]):
        news.append(tmp_path / f"{number}.csv")
        news[-1].write_text(f"t,z\n{cell},1\n")
    for each in (model, load(tmp_path / "model.json")):
        assert [each.predict(new)[0] for new in news] == pytest.approx([47] * len(news))


def test_levels_are_spelt_on_the_column_s_clock():
    data = {"t": TIMES[:2] * 2, "y": [1.0, 5, 3, 7]}
    model = lm("y ~ factor(t)", data)
    assert model.coef()["factor(t)2024-03-09 01:00:00"] == pytest.approx(4)
    assert model.predict({"t": "2024-03-09 01:00"}) == pytest.approx([6])
    assert lm("y ~ t", data, levels={"t": TIMES[1::-1]}).coef()["t2024-03-09"] == pytest.approx(-4)


def test_one_formula_in_several_zones():
    for hours in (None, 5.5, -8, None):
        zone = None if hours is None else dt.timezone(dt.timedelta(hours=hours))
        times = [dt.datetime(2024, 1, 1, tzinfo=zone) + dt.timedelta(hours=hour) for hour in range(48)]
        assert lm("y ~ t", {"t": times, "y": np.sqrt(np.arange(48))}, subset='t >= "2024-01-02"').nobs == 24
