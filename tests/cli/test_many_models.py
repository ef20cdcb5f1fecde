import pytest

from linmod import lm_many

JOINT = "cbind(abundance, SubsDens) ~ WatrCont + Shrub"


def test_manova_takes_the_librarys_arguments(run):
    expected = lm_many(JOINT, "mites.csv", by="Topo", weights="WatrCont").manova("Wilks", 2).to_csv()
    flags = ["--test", "wilks", "--type", "2", "--by", "Topo", "--weights", "WatrCont", "--format", "csv"]
    assert run("manova", "mites.csv", JOINT, *flags).out == expected
    assert run("manova", "mites.csv", "~ WatrCont + Shrub", "--responses", "abundance,SubsDens", *flags).out == expected


def test_fit_prints_a_summary_for_each_response(run):
    text = run("fit", "mites.csv", JOINT, "--by", "Topo").out
    assert "Topo = Hummock, response = SubsDens" in text
    assert str(lm_many(JOINT, "mites.csv", by="Topo")["Hummock", "SubsDens"].summary()) in text


def test_fit_adjusts_p_values(run):
    expected = lm_many(JOINT, "mites.csv").tidy(0.9, "BH")
    flags = ("--adjust", "BH", "--level", "0.9")
    assert run("fit", "mites.csv", JOINT, *flags, "--format", "csv").out == expected.to_csv()
    assert str(expected) in run("fit", "mites.csv", JOINT, *flags).out


@pytest.mark.parametrize("arguments", [(JOINT, "--save", "model.json"), ("abundance ~ Topo", "--adjust", "BH")])
def test_flags_that_do_not_suit_the_models_are_refused(run, arguments):
    assert arguments[1] in run("fit", "mites.csv", *arguments, status=2).err
