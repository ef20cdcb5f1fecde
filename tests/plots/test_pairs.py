import numpy as np
from support.plot_reading import DATA, R, points_in

from linmod import lm


def test_each_pair_is_drawn_once_on_shared_scales():
    mites = DATA["mites"]
    water, both, density, first, second, abundance = lm("abundance ~ WatrCont + SubsDens", mites).plot_pairs().axes
    np.testing.assert_array_equal(points_in(both), mites.select("WatrCont", "SubsDens"))
    np.testing.assert_array_equal(points_in(first), mites.select("WatrCont", "abundance"))
    np.testing.assert_array_equal(points_in(second), mites.select("SubsDens", "abundance"))
    assert first.get_title("right") == f"r = {R['correlation']:.2f}"
    assert water.get_xlim() == both.get_xlim() == first.get_xlim()
    assert density.get_xlim() == second.get_xlim() == both.get_ylim()
    assert abundance.get_xlim() == first.get_ylim() == second.get_ylim()


def test_a_logged_predictor_is_drawn_as_the_model_sees_it():
    cars = DATA["cars"]
    _, both, _ = lm("log(mpg) ~ log(wt)", cars).plot_pairs().axes
    np.testing.assert_allclose(points_in(both), np.log(np.c_[cars["wt"], cars["mpg"]]))
