"""From what the user typed to the files that it means, and the format of each."""

from __future__ import annotations

import glob
import os
import re
from collections.abc import Iterator
from pathlib import Path, PurePath
from typing import NamedTuple
from urllib.parse import unquote

from linmod.errors import DataError

_SUFFIXES = {
    "text": ".csv .tsv .tab .psv .txt .dat",
    "sheet": ".xlsx .xlsm .xlsb .xls .ods",
    "parquet": ".parquet .parq .pq",
    "arrow": ".arrow .arrows .feather .ipc",
    "json": ".json .jsonl .ndjson",
    "Stata": ".dta",
    "SPSS": ".sav .zsav",
    "SPSS portable": ".por",
    "SAS": ".sas7bdat",
    "SAS transport": ".xpt",
    "R": ".rds",
}
_FORMS = {suffix: form for form, suffixes in _SUFFIXES.items() for suffix in suffixes.split()}
_SIGNATURES = {
    "parquet": rb"PAR1[\0-\x1f]",
    "arrow": rb"ARROW1\0|\xff\xff\xff\xff",
    "sheet": rb"PK\x03\x04|\xd0\xcf\x11\xe0",
    "Stata": rb"<stata_dta>",
    "SPSS": rb"\$FL[23]",
    "R": rb"X\n\0\0\0",
}
_JSON = rb'(?:\xef\xbb\xbf)?\s*(?:\[\s*)?\{\s*"'
_HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"


class Found(NamedTuple):
    path: Path
    keys: dict[str, str | None]  # from folders such as year=2024


def form_by_name(name: str) -> str | None:
    return _FORMS.get(PurePath(re.sub(r"\.(gz|bz2|xz)$", "", name.lower())).suffix)


def form_of(name: str, first_bytes: bytes) -> str:
    """The content has the last word: many an .xls file is really text."""
    for form, signature in _SIGNATURES.items():
        if re.match(signature, first_bytes):
            return form
    named = form_by_name(name)
    if named in (None, "text", "sheet"):
        return "json" if re.match(_JSON, first_bytes) else "text"
    return named or "text"


def find_files(given: str) -> list[Found]:
    path = Path(os.path.expanduser(given))  # noqa: PTH111 - Path's method raises on a file named "~draft.csv"
    if given and os.path.exists(path):  # noqa: PTH110 - and this one on a name that is too long
        return _in_folder(path) if path.is_dir() else [Found(path, {})]
    if re.search(r"[*?[]", given) and "://" not in given:
        matches = sorted(map(Path, glob.glob(str(path), recursive=True)), key=_natural)  # noqa: PTH207
        root = Path(*path.parts[: next(i for i, part in enumerate(path.parts) if re.search(r"[*?[]", part))])
        files = (file for match in matches for file in (_data_files(match) if match.is_dir() else [match]))
        if visible := [file for file in dict.fromkeys(files) if not _is_hidden(file.name)]:
            return [Found(file, _keys(file, root)) for file in visible]
        raise DataError(f'No file matches "{given}".')
    raise DataError(_not_found(given, path))


def _in_folder(folder: Path) -> list[Found]:
    files = list(_data_files(folder))
    if not files:
        raise DataError(
            f'The folder "{folder}" has no data files. Name a file, or a pattern such as "{folder / "*.log"}".'
        )
    examples = list({form_by_name(file.name): file for file in files if form_by_name(file.name)}.values())
    if len(examples) > 1:
        raise DataError(
            f'The folder "{folder}" has files of different formats, such as {examples[0].name} and {examples[1].name}. '
            f'Choose with a pattern, such as "{folder / "**" / ("*" + examples[0].suffix)}".'
        )
    return [Found(file, _keys(file, folder)) for file in files]


def _data_files(folder: Path) -> Iterator[Path]:
    try:
        for entry in sorted(folder.iterdir(), key=_natural):
            if _is_hidden(entry.name) or entry.stem.upper() in ("README", "LICENSE"):
                continue
            if entry.is_dir():
                yield from _data_files(entry)
            elif form_by_name(entry.name) or re.match(
                r"part-|[0-9]+_[0-9]+$", entry.name
            ):  # as Spark and Hive name them
                yield entry
    except OSError as error:
        raise DataError(f"Cannot read the folder {folder}: {error.strerror}.") from None


def _is_hidden(name: str) -> bool:
    """Such as Spark's _SUCCESS, and the lock file of an open workbook."""
    return name.startswith((".", "_", "~$")) and "=" not in name


def _natural(path: Path) -> list[str]:
    """So that part-2 comes before part-10."""
    return [re.sub("[0-9]+", lambda digits: digits[0].zfill(20), part) for part in path.parts]


def _keys(file: Path, root: Path) -> dict[str, str | None]:
    pairs = (part.partition("=") for part in file.parent.parts[len(root.parts) :])
    return {unquote(key): None if text == _HIVE_NULL else unquote(text) for key, sign, text in pairs if key and sign}


def _not_found(given: str, path: Path) -> str:
    import difflib

    if "://" in given:
        return f'"{given}" is an address, and only files on this computer are read. Download it first.'
    try:
        neighbours = {entry.name.lower(): entry for entry in path.parent.iterdir()}
    except (OSError, ValueError):
        neighbours = {}
    close = difflib.get_close_matches(path.name.lower(), neighbours, 1, 0.8)
    hint = f'Did you mean "{neighbours[close[0]]}"?' if close else "Check the name and the working folder."
    return f'There is no file or folder "{given[:300]}". {hint}'
