"""The file around a saved model: what it is, which version, and whether it is intact."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from linmod import __version__
from linmod.errors import LinmodError
from linmod.fit import Fit
from linmod.saving.document import describe, restore
from linmod.saving.encoding import checksum, parse_document, pieces_of
from linmod.saving.entries import Entry
from linmod.writing import replacing

FORMAT = "linmod model"
VERSION = 2

_MARK = re.compile(rb'"format"\s*:\s*"' + FORMAT.encode())
_MARK_WITHIN = 1 << 24  # bytes, so that a large data file is turned away unread


def save(fit: Fit, path: str | os.PathLike[str]) -> None:
    with replacing(_checked(path), data_files(fit)) as temporary:
        document = {"format": FORMAT, "version": VERSION, "written_by": f"linmod {__version__}", **describe(fit)}
        document["sha256"] = checksum(document)
        # A lone surrogate, as in the name of a file, comes out as JSON's own escape for it.
        with temporary.open("w", encoding="utf-8", errors="backslashreplace", newline="\n") as file:
            try:
                file.writelines(pieces_of(document))
            except ValueError:
                raise LinmodError("Some of the model's numbers overflowed. Rescale the data and fit again.") from None
            file.write("\n")


def data_files(fit: Fit) -> Sequence[Path]:
    """What no output may replace. A loaded model knows only the name that its data had."""
    if fit.dataset is not None:
        return fit.dataset.files
    return [Path(name) for name in [fit.data_name] if name and os.path.isfile(name)]  # noqa: PTH113 - never raises


def load(path: str | os.PathLike[str]) -> Fit:
    name = os.fspath(_checked(path))
    content = _read(name)
    try:
        document = Entry(parse_document(content))
        document["format"].choice([FORMAT])
        if (version := document["version"].whole(1)) <= VERSION:
            fit = restore(document)
            # Last, because any other fault can be named more exactly.
            if document["sha256"].text() != checksum(document.value):
                raise document.fault("does not match its checksum, so it was changed after it was saved")
            return fit
    except (ValueError, ArithmeticError, RecursionError) as error:
        problem = str(error).split("\n")[0].removesuffix(" Save the model again.").removesuffix(".")
        raise LinmodError(
            f"{name} is damaged: {problem}. Restore the file, or fit and save the model again."
        ) from error
    raise LinmodError(
        f"{name} is in version {version} of the format, and linmod {__version__} reads up to version {VERSION}. "
        "Upgrade to a newer linmod."
    )


def _checked(path: Any) -> str | os.PathLike[str]:
    if not isinstance(path, str | os.PathLike):
        raise LinmodError(f"Give the path of the model's file, such as 'model.json', not {type(path).__name__}.")
    return path


def _read(name: str) -> bytes:
    try:
        with Path(name).expanduser().open("rb") as file:
            if _MARK.search(start := file.read(_MARK_WITHIN)):
                return start + file.read()
    except (OSError, ValueError, RuntimeError) as error:
        raise LinmodError(f"Cannot read {name}: {getattr(error, 'strerror', None) or error}.") from None
    raise LinmodError(f"{name} is not a saved model. Make one with Model.save(), or with linmod fit --save.")
