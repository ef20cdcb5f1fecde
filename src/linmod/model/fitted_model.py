"""`Model`, put together from its topics, and `load`."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from linmod.inference import summary
from linmod.model.absorbed_methods import AbsorbedMethods
from linmod.model.base import FilePath
from linmod.model.diagnostic_methods import DiagnosticMethods
from linmod.model.estimate_methods import EstimateMethods
from linmod.model.means_methods import MeansMethods
from linmod.model.plot_methods import PlotMethods
from linmod.model.prediction_methods import PredictionMethods
from linmod.model.saving_methods import SavingMethods
from linmod.model.selection_methods import SelectionMethods
from linmod.model.word_methods import WordMethods
from linmod.printing import model_text, preformatted_html


class Model(
    EstimateMethods,
    AbsorbedMethods,
    PredictionMethods,
    SelectionMethods,
    MeansMethods,
    DiagnosticMethods,
    WordMethods,
    PlotMethods,
    SavingMethods,
):
    """A fitted linear model, made by `lm` or `load`. It never changes.

    Every per-row result has an entry for each row of the data, with NaN where the row was not used.

    Examples:
        The examples of every method use this model, with `linmod` imported, and NumPy as `np`.

        >>> from linmod import lm
        >>> model = lm("abundance ~ WatrCont + Topo", "mites.csv")
    """

    __slots__ = ()

    def __repr__(self) -> str:
        return model_text(summary.call_text(self._fit), self._fit.names, self._fit.coefficients)

    def _repr_html_(self) -> str:
        return preformatted_html(f"Call:\n{summary.call_text(self._fit)}") + self.tidy().to_html(elide=True)


def load(path: FilePath, *, env: Mapping[str, Any] | None = None) -> Model:
    """Open a model that `Model.save` wrote.

    Args:
        path: The file to read.
        env: The functions of your own that the model calls, by name. Its values are in the file.

    Returns:
        The model, without its rows.

    Examples:
        >>> model.save("model.json")
        >>> linmod.load("model.json").coef() == model.coef()
        True
    """
    from linmod import saving

    return Model(saving.load(path, env))
