"""One self-contained HTML page on a fit: what it says, how well it fits, and whether to trust it."""

from __future__ import annotations

import os
from pathlib import Path

from linmod.errors import LinmodError
from linmod.fit import Fit
from linmod.report.page import render
from linmod.report.reproduction import reproduction, without_folders
from linmod.writing import replacing

__all__ = ["write_report"]


def write_report(fit: Fit, path: str | os.PathLike[str], command: str | None = None) -> None:
    """`command` is shown as the way to make the page again. By default it is worked out from the fit."""
    dataset, _ = fit.data("report()")
    with replacing(path, dataset.files) as temporary:
        # This also spares a data file that the fit knows nothing of, because it was read into a frame first.
        if Path(path).suffix.lower() not in (".html", ".htm", ""):
            raise LinmodError(f"A report is a web page, so it cannot be {os.fspath(path)}. End the name in .html.")
        output = os.fspath(path)
        page = render(fit, without_folders(command, fit, output) if command else reproduction(fit, output))
        temporary.write_text(page, encoding="utf-8", errors="backslashreplace")
