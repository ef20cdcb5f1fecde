"""`Model`'s methods for saving."""

from __future__ import annotations

from linmod.model.base import FilePath, ModelBase


class SavingMethods(ModelBase):
    """Saving."""

    __slots__ = ()

    def save(self, path: FilePath, fixed_effects: bool = False) -> None:
        """Write the model as JSON, without its rows. `load` opens it.

        Args:
            path: The file to write.
            fixed_effects: Also write each absorbed level and its effect, which `predict` needs. They are left out by
                default, because they tell of single people or firms.

        Examples:
            >>> model.save("model.json")
        """
        from linmod.saving import save

        save(self._fit, path, fixed_effects)
