"""What every group of `Model`'s methods builds on."""

import os
from typing import TYPE_CHECKING, TypeAlias

from linmod.fit import Fit
from linmod.model.statsmodels_names import missing_attribute

FilePath: TypeAlias = str | os.PathLike[str]


class ModelBase:
    """Holds the fit, which each method hands to the function that does the work."""

    __slots__ = ("_fit",)

    def __init__(self, fit: Fit) -> None:
        self._fit = fit

    if not TYPE_CHECKING:  # A type checker that saw this would accept any misspelt attribute.

        def __getattr__(self, name):
            raise missing_attribute(self, name)

    @property
    def formula(self) -> str:
        """The formula as it was given.

        Examples:
            >>> model.formula
            'abundance ~ WatrCont + Topo'
        """
        return self._fit.schema.specification.formula
