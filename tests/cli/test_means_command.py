import shlex

import pytest

from linmod import lm

FORMULA = "log1p(abundance) ~ Shrub + WatrCont * Topo"


@pytest.mark.parametrize(
    ("flags", "ask"),
    [
        ("Shrub --letters --scale response", lambda m: m.emmeans("Shrub", letters=True, scale="response")),
        ("Shrub --proportional --level 0.9", lambda m: m.emmeans("Shrub", level=0.9, weights="proportional")),
        ("Topo --by WatrCont --at WatrCont=300,500", lambda m: m.emmeans("Topo", by={"WatrCont": [300, 500]})),
        ("Shrub --pairs --adjust holm", lambda m: m.pairs("Shrub", adjust="holm")),
        ("Shrub Topo --control None,Blanket", lambda m: m.pairs(["Shrub", "Topo"], control=["None", "Blanket"])),
        ("Shrub --contrast poly", lambda m: m.contrast("Shrub", "poly")),
        ("Shrub --contrast p=1,0,-1", lambda m: m.contrast("Shrub", {"p": [1, 0, -1]})),
        ("Topo --slope WatrCont", lambda m: m.slopes("WatrCont", by="Topo")),
        ("Topo --slope WatrCont --pairs", lambda m: m.pairs("Topo", slope="WatrCont")),
    ],
)
def test_each_flag_is_the_librarys_argument(run, flags, ask):
    printed = run("means", "mites.csv", FORMULA, *shlex.split(flags), "--se", "HC3").out
    assert printed == f"{ask(lm(FORMULA, 'mites.csv', se='HC3'))}\n"


def test_the_table_can_be_drawn(run, folder):
    run("means", "mites.csv", FORMULA, "Shrub", "--letters", "--plot", "means.png")
    assert (folder / "means.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("", "Name a factor"),
        ("Shrub --letters --pairs", "does not go with"),
        ("Shrub --adjust holm", "--adjust needs"),
        ("Shrub --contrast helmert", "NAME=1,-1,0"),
    ],
)
def test_flags_that_clash_are_refused(run, flags, message):
    assert message in run("means", "mites.csv", FORMULA, *shlex.split(flags), status=2).err
