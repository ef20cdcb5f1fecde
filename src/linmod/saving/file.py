"""The file around a saved model: what it is, which version, and whether it is intact."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from linmod import __version__
from linmod.errors import LinmodError, warn
from linmod.fit import Fit
from linmod.functions.environment import EMPTY, Environment
from linmod.saving.damage import check_shapes, convert, damage
from linmod.saving.encoding import as_document, checksum, json_chunks, parse_document
from linmod.saving.format import FORMAT, VERSION, Header, SavedModel
from linmod.saving.migrations import migrate
from linmod.saving.saved_environment import MissingFunctionsError
from linmod.saving.saved_fit import describe_fit, restore_fit
from linmod.writing import replacing

_MARK = re.compile(rb'"format"\s*:\s*"' + FORMAT.encode())
_MARK_WITHIN = 1 << 24  # bytes, so that a large data file is turned away unread
_MOST_LEVELS_UNREMARKED = 2000
_MOST_LEVELS = 4000  # half a gigabyte
_BYTES_PER_ENTRY = 33  # of X'X, for all the matrices of its size


def save(fit: Fit, path: str | os.PathLike[str], with_effects: bool = False) -> None:
    """Write the whole file, or nothing."""
    with replacing(_checked(path), data_files(fit)) as temporary:
        _check_size(fit)
        document = as_document(describe_fit(fit, with_effects))
        document["sha256"] = checksum(document)
        # A lone surrogate, as in the name of a file, comes out as JSON's own escape for it.
        with temporary.open("w", encoding="utf-8", errors="backslashreplace", newline="\n") as file:
            try:
                file.writelines(json_chunks(document))
            except ValueError:
                raise LinmodError("Some of the model's numbers overflowed. Rescale the data and fit again.") from None
            file.write("\n")


def _check_size(fit: Fit) -> None:
    """The file holds several square matrices, so one factor with thousands of levels can make it most of a gigabyte."""
    largest = max(fit.schema.codings.values(), key=lambda coding: len(coding.levels), default=None)
    if largest is None or len(largest.levels) <= _MOST_LEVELS_UNREMARKED:
        return
    message = (
        f"With {len(largest.levels):,} levels of {largest.label} as columns, the file takes about "
        f"{_BYTES_PER_ENTRY * len(fit.names) ** 2 / 1e9:.1f} GB, and several times that to load. For a small one, "
        f"absorb the factor: {fit.terms.response.label} ~ ... | {largest.label}."
    )
    if len(largest.levels) > _MOST_LEVELS:
        raise LinmodError(f"The model is too large to save. {message} To predict, save that with fixed_effects=True.")
    warn(message)


def data_files(fit: Fit) -> Sequence[Path]:
    """The files of the fitted data, which no output may replace. A loaded model knows only its data's name."""
    if fit.dataset is not None:
        return fit.dataset.files
    if fit.data_name and os.path.isfile(fit.data_name):  # noqa: PTH113 - Path.is_file raises for a very long name
        return [Path(fit.data_name)]
    return []


def load(path: str | os.PathLike[str], env: object = None) -> Fit:
    """The fit in a file of any released version of the format."""
    name = os.fspath(_checked(path))
    content, given = _read(name), None if env is None else EMPTY.extended(env)
    try:
        document = parse_document(content)
        header = convert(document, Header)
        if header.version <= VERSION:
            return _restore(document, header, given)
    except MissingFunctionsError as error:
        raise error.for_user(name) from None
    except (ValueError, ArithmeticError, RecursionError) as error:
        problem = str(error).split("\n")[0].removesuffix(" Save the model again.").removesuffix(".")
        raise LinmodError(
            f"{name} is damaged: {problem}. Restore the file, or fit and save the model again."
        ) from error
    raise LinmodError(
        f"{name} is in version {header.version} of the format, and linmod {__version__} reads up to version "
        f"{VERSION}. Upgrade to a newer linmod."
    )


def _restore(document: dict[str, Any], header: Header, env: Environment | None) -> Fit:
    document.pop("sha256", None)
    saved = convert(migrate(document, header.version), SavedModel)
    check_shapes(saved)
    fit = restore_fit(saved, env)
    # The checksum comes last, because any other fault can be named more exactly.
    if header.sha256 != checksum(document):
        raise damage("the document", "does not match its checksum, so it was changed after it was saved")
    return fit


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
