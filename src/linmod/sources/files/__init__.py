"""Files as people have them: each gives the clean file's result, or an error that says what is wrong and where."""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from linmod.sources.files.describe import describe_columns
    from linmod.sources.files.opening import open_files, read

__all__ = ["describe_columns", "open_files", "read"]


def __getattr__(name: str) -> Any:
    # Loaded on first use, because frames in memory need `cells` and must not pay for Polars.
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(
        importlib.import_module(f"{__name__}.{'describe' if name == 'describe_columns' else 'opening'}"), name
    )
