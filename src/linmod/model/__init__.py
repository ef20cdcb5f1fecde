"""The fitted model that users hold, and the functions that make and compare models.

`Model` is put together from one class per topic, each in a file named `*_methods.py`. A method holds the documentation
and delegates the work, and imports what an ordinary fit does not need only when it is called.
"""

from linmod.model.comparing import anova, compare, regression_table
from linmod.model.fitted_model import Model, load
from linmod.model.lm_function import lm
from linmod.model.prediction_methods import Interval

__all__ = ["Interval", "Model", "anova", "compare", "lm", "load", "regression_table"]
