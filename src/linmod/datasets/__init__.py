"""Three small data sets, as Polars frames."""

from __future__ import annotations

from importlib.resources import files
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import polars as pl

__all__ = ["fertilizer", "mites", "penguins"]


def mites() -> pl.DataFrame:
    """The abundance of the oribatid mite LRUG in 70 soil cores, with five features of each core.

    From Borcard and Legendre (1994), by way of the R package vegan. `Shrub` has the levels None, Few and Many.

    Returns:
        A row per core: `abundance SubsDens WatrCont Substrate Shrub Topo`.

    Examples:
        >>> linmod.datasets.mites().shape
        (70, 6)
    """
    import polars as pl

    return _read("mites").cast({"Shrub": pl.Enum(["None", "Few", "Many"])})


def fertilizer() -> pl.DataFrame:
    """A textbook example: the yield `y` of seven fields, each given an amount `x` of fertilizer.

    Returns:
        A row per field.

    Examples:
        >>> linmod.datasets.fertilizer().shape
        (7, 2)
    """
    return _read("fertilizer")


def penguins() -> pl.DataFrame:
    """Measurements of 344 penguins of three species in the Palmer Archipelago. Some values are missing.

    From Gorman, Williams and Fraser (2014), by way of the R package palmerpenguins (CC0).

    Returns:
        A row per penguin.

    Examples:
        >>> linmod.datasets.penguins().shape
        (344, 8)
    """
    return _read("penguins")


def _read(name: str) -> pl.DataFrame:
    import polars as pl

    return pl.read_csv(files(__name__).joinpath(f"{name}.csv").read_bytes(), null_values="NA")
