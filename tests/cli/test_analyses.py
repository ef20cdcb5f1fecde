import io

import numpy as np
import polars as pl
import pytest

from linmod import lm

FORMULA = "WatrCont ~ SubsDens * Topo + I(2 * SubsDens)"
COMMANDS = [
    (["effects", "--variable", "Topo", "--by", "Shrub"], "std_error", lambda m: m.average_effects("Topo", "Shrub")),
    (["estimate", "--level", "0.9", "TopoHummock^2"], "conf_low", lambda m: m.estimate("TopoHummock^2", 0.9)),
    (["test", "TopoHummock = 3"], "estimate", lambda m: m.test("TopoHummock = 3")),
    (["anova", "--effect-size"], "partial_eta_squared", lambda m: m.anova(effect_size=True)),
    (["boxcox", "--plot", "likelihood.png"], "conf_high", lambda m: m.boxcox()),
    (["levene", "--by", "Shrub"], "statistic", lambda m: m.levene("Shrub")),
    (["influence"], "covratio", lambda m: m.influence_measures()),
    (["influence", "--dfbeta"], "SubsDens", lambda m: m.dfbeta()),
    (["alias"], "SubsDens", lambda m: m.alias()),
    (["step", "--criterion", "BIC"], "aic", lambda m: m.step(criterion="BIC").step_path()),
]  # fmt: skip


def column(result, name):
    return pl.read_csv(io.StringIO(result.out))[name].to_numpy()


@pytest.mark.parametrize(("arguments", "name", "call"), COMMANDS)
def test_a_command_gives_the_table_of_its_method(run, folder, arguments, name, call):
    result = run(arguments[0], "mites.csv", FORMULA, *arguments[1:], "--format", "csv")
    np.testing.assert_allclose(column(result, name), call(lm(FORMULA, "mites.csv"))[name], 1e-12)
    assert (folder / "likelihood.png").exists() == ("--plot" in arguments)


def test_flagged_rows_keep_their_numbers(run):
    result = run("influence", "mites.csv", "abundance ~ WatrCont + Topo", "--flagged", "--format", "csv")
    assert column(result, "row").tolist() == [45, 58, 67]  # from R


def test_a_saved_model_predicts_by_terms(run):
    model = lm("abundance ~ WatrCont + Topo", "mites.csv")
    model.save("model.json")
    result = run("predict", "model.json", "mites.csv", "--terms")
    parts = pl.read_csv(io.StringIO(result.out)).to_numpy()[:, -3:].astype(float)
    np.testing.assert_allclose(parts.sum(axis=1), model.fitted(), 1e-11)
