"""`Model`'s methods for absorbed effects."""

from __future__ import annotations

from linmod.model.base import ModelBase
from linmod.printing import Table


class AbsorbedMethods(ModelBase):
    """Absorbed effects."""

    __slots__ = ()

    def fixed_effects(self, factor: str | None = None) -> Table:
        """The values of the effects that the formula absorbs after its `|`. They have no standard errors.

        The first factor's effects include the constant, and each other factor has zero at its first level.

        Args:
            factor: One of them, such as `"firm"` or `"region^year"`.

        Returns:
            `factor level estimate`, with a row for each level that was fitted. For one factor: its own columns,
            ready to be joined to the data, and `estimate`.

        Examples:
            >>> effects = lm("abundance ~ WatrCont | Topo", "mites.csv").fixed_effects("Topo")
            >>> effects["Topo"].tolist(), effects["estimate"].round(2).tolist()
            (['Blanket', 'Hummock'], [12.59, 0.16])
        """
        from linmod.inference.fixed_effects import fixed_effects

        return fixed_effects(self._fit, factor)
