"""What every group of `Model`'s methods builds on."""

import os
from typing import TypeAlias

from linmod.fit import Fit

FilePath: TypeAlias = str | os.PathLike[str]


class ModelBase:
    """Holds the fit, which each method hands to the function that does the work."""

    __slots__ = ("_fit",)

    def __init__(self, fit: Fit) -> None:
        self._fit = fit

    @property
    def formula(self) -> str:
        """The formula as it was given.

        Examples:
            >>> model.formula
            'abundance ~ WatrCont + Topo'
        """
        return self._fit.schema.specification.formula
