"""A figure that stays out of pyplot's hands until it is asked to show, and its files."""

from __future__ import annotations

import io
import os
import struct
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from matplotlib.figure import Figure

from linmod.errors import LinmodError
from linmod.writing import replacing

_FORMATS = ("png", "svg", "pdf")
_PRINT_DPI = 300
_SCREEN_DPI = 200  # shown at half size, so that it is sharp on a dense screen


class Picture(NamedTuple):
    """A plot for a web page, with its size there in pixels."""

    png: bytes
    width: int
    height: int
    description: str
    caption: str


class Plot(Figure):
    """A matplotlib figure that a notebook shows once, as the value of a cell, with or without `%matplotlib`."""

    description = ""  # in words, for those who cannot see it
    caption = ""  # what a reader must know to read it rightly
    captioned = True  # False if the caption is to be set as text elsewhere, rather than drawn

    def show(self, warn: bool = True) -> None:
        """Open a window and wait until it is closed, or in a notebook display the figure at this point."""
        from matplotlib import pyplot

        if self.canvas.manager is None or not pyplot.fignum_exists(self.canvas.manager.num):
            pyplot.figure(FigureClass=lambda *_, **__: self)  # type: ignore[arg-type]
        pyplot.show()

    def _repr_png_(self) -> tuple[bytes, dict[str, int | str]]:
        picture = self.picture()
        return picture.png, {"width": picture.width, "height": picture.height, "alt": picture.description}

    def picture(self) -> Picture:
        stream = io.BytesIO()
        self.savefig(stream, format="png", dpi=_SCREEN_DPI)
        width, height = struct.unpack_from(">II", stream.getvalue(), 16)
        return Picture(stream.getvalue(), width // 2, height // 2, self.description, self.caption)


def save_figure(figure: Figure, path: str | os.PathLike[str], inputs: Iterable[str | os.PathLike[str]] = ()) -> None:
    """Write the format that the name ends in, at print resolution. `path` may not be one of `inputs`."""
    kind = Path(path).suffix.lower().removeprefix(".")
    if kind not in _FORMATS:
        raise LinmodError(f"Cannot tell how to write a plot to {os.fspath(path)}. End the name in .png, .svg or .pdf.")
    # Drawn in memory, because matplotlib's PDF writer hides a failed write behind errors of its own.
    figure.savefig(content := io.BytesIO(), format=kind, dpi=_PRINT_DPI)
    with replacing(path, inputs) as temporary:
        temporary.write_bytes(content.getvalue())
