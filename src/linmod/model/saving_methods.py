"""`Model`'s methods for saving."""

from __future__ import annotations

from linmod.model.base import FilePath, ModelBase


class SavingMethods(ModelBase):
    """Saving."""

    __slots__ = ()

    def save(self, path: FilePath) -> None:
        """Write the model as JSON, without its rows. `load` opens it.

        Args:
            path: The file to write.

        Examples:
            >>> model.save("model.json")
        """
        from linmod.saving import save

        save(self._fit, path)
