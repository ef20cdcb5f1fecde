"""R's lm() for Python: the same numbers and printouts, more accurate, and fast at any size."""

from linmod import datasets
from linmod.errors import DataError, FormulaError, LinmodError, LinmodWarning
from linmod.model import Model, anova, compare, lm, load
from linmod.printing import Coefficients, Summary, Table

__version__ = "0.1.0"
