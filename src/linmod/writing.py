"""Output files, which appear whole or not at all."""

from __future__ import annotations

import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from linmod.errors import LinmodError


@contextmanager
def replacing(path: str | os.PathLike[str], inputs: Iterable[str | os.PathLike[str]] = ()) -> Iterator[Path]:
    """A temporary file to write, which takes the place of `path` on success. `path` may not be one of `inputs`."""
    target = Path(path).expanduser().resolve()
    if target.exists() and any(Path(each).exists() and target.samefile(each) for each in inputs):
        raise LinmodError(f"{os.fspath(path)} is an input, and would be overwritten. Choose another name.")
    if target.exists() and not target.is_file():
        raise LinmodError(f"{os.fspath(path)} is not a file. Give the name of a file to write.")
    temporary = target.with_name(f".{os.urandom(8).hex()}{target.suffix}")
    try:
        temporary.touch(exist_ok=False)
        if target.exists():
            shutil.copymode(target, temporary)
        yield temporary
        temporary.replace(target)
    except OSError as error:
        raise LinmodError(f"Cannot write {os.fspath(path)}: {error.strerror or error}.") from error
    finally:
        if temporary.exists():
            temporary.unlink()
