from pathlib import Path

import pytest


@pytest.mark.parametrize(
    ("flags", "shown", "absent"),
    [
        ("--facet Topo", "Topo = Hummock", "not adjusted"),
        ("--raw", "not adjusted", "Topo = Hummock"),
        ("--terms SubsDens,Topo", "TopoHummock", "WatrCont"),
        ("--kind terms --terms Topo --level 0.9", "90%", "WatrCont"),
        ("--kind added --terms WatrCont", "WatrCont | others", "SubsDens"),
    ],
)
def test_flags_reach_the_picture(flags, shown, absent, run):
    run("plot", "mites.csv", "abundance ~ WatrCont + SubsDens + Topo", "-o", "plot.svg", *flags.split())
    picture = Path("plot.svg").read_text("utf-8")
    assert shown in picture
    assert absent not in picture
