"""Figures of a fit, drawn with matplotlib's objects alone. Importing this package imports matplotlib."""

from linmod.plots.canvas import picture
from linmod.plots.coefficients import plot_coefficients
from linmod.plots.diagnostics import plot_diagnostics
from linmod.plots.figure import Picture, save_figure
from linmod.plots.fitted_lines import plot_fit
from linmod.plots.pairs import plot_pairs
from linmod.plots.partial_plots import plot_added, plot_terms
from linmod.plots.residuals import plot_residuals

__all__ = [
    "Picture",
    "picture",
    "plot_added",
    "plot_coefficients",
    "plot_diagnostics",
    "plot_fit",
    "plot_pairs",
    "plot_residuals",
    "plot_terms",
    "save_figure",
]
