"""From what the user typed to the files that it means, and the format of each."""

from __future__ import annotations

import glob
import os
import re
from collections.abc import Iterator
from fnmatch import fnmatch
from pathlib import Path, PurePath
from typing import NamedTuple
from urllib.parse import unquote

from linmod.data.files import lakes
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
    "R": ".rds .rdata .rda",
}
_FORMS = {suffix: form for form, suffixes in _SUFFIXES.items() for suffix in suffixes.split()}
_SIGNATURES = {
    "parquet": rb"PAR1[\0-\x1f]",
    "arrow": rb"ARROW1\0|\xff\xff\xff\xff",
    "sheet": rb"PK\x03\x04|\xd0\xcf\x11\xe0",
    "Stata": rb"<stata_dta>",
    "SPSS": rb"\$FL[23]",
    "R": rb"X\n\0\0\0|RDX[23]\n",
}
_JSON = rb'(?:\xef\xbb\xbf)?\s*(?:\[\s*)?\{\s*"'
_is_prose = re.compile(r"(?i)(readme|licen[cs]e)(\.(txt|md|rst))?").fullmatch
_HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"


class DataFile(NamedTuple):
    path: Path
    keys: dict[str, str | None]  # from folders such as year=2024


def form_by_name(name: str) -> str | None:
    return _FORMS.get(PurePath(re.sub(r"\.(gz|bz2|xz|zstd?)$", "", name.lower())).suffix)


def form_of(name: str, first_bytes: bytes) -> str:
    """The content has the last word: many an .xls file is really text."""
    for form, signature in _SIGNATURES.items():
        if re.match(signature, first_bytes):
            return form
    named = form_by_name(name)
    if named in (None, "text", "sheet"):
        return "json" if re.match(_JSON, first_bytes) else "text"
    return named or "text"


def find_files(given: str, passed_over: list[Path]) -> list[DataFile]:
    """The data files, or the folder of a Delta table. What might be data, but is not taken, joins `passed_over`."""
    path = Path(os.path.expanduser(given))  # noqa: PTH111 - Path's method raises on a file named "~draft.csv"
    if given and os.path.exists(path):  # noqa: PTH110 - and this one on a name that is too long
        if not path.is_dir() or lakes.is_delta(path):
            return [DataFile(path, {})]
        root, files = path, list(_data_files(path, passed_over))
    elif re.search(r"[*?[]", given) and "://" not in given:
        # The folders that exist are meant as they stand, even with brackets in their names.
        root = next(filter(os.path.isdir, path.parents), Path())
        files = list(dict.fromkeys(_matches(root, path.relative_to(root), passed_over)))
        if not files:
            raise DataError(f'No file matches "{given}".')
    else:
        raise DataError(_not_found(given, path))
    lakes.refuse_lake_files(given, (file for file in files if form_by_name(file.name) != "text"))
    if root == path:
        _require_one_format(root, files)
    return [DataFile(file, _keys(file, root)) for file in files]


def _matches(root: Path, pattern: Path, passed_over: list[Path]) -> Iterator[Path]:
    """A hidden name matches only a part of the pattern that begins as it does."""
    asked_for = [part for part in pattern.parts if _is_hidden(part)]
    matches = glob.glob(str(pattern), root_dir=root, recursive=True)  # noqa: PTH207
    for match in sorted(map(Path, matches), key=_natural):
        hidden = [part for part in match.parts if _is_hidden(part) and not any(fnmatch(part, p) for p in asked_for)]
        if hidden:
            entry = root.joinpath(*match.parts[: match.parts.index(hidden[0]) + 1])
            passed_over.extend([entry] if _might_be_data(entry) else [])
        elif (root / match).is_dir():
            yield from _data_files(root / match, passed_over)
        else:
            yield root / match


def _require_one_format(folder: Path, files: list[Path]) -> None:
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


def _data_files(folder: Path, passed_over: list[Path]) -> Iterator[Path]:
    try:
        for entry in sorted(folder.iterdir(), key=_natural):
            is_visible = not _is_hidden(entry.name)
            if is_visible and entry.is_dir():
                yield from _data_files(entry, passed_over)
            elif is_visible and not _is_prose(entry.name) and _is_data(entry):
                yield entry
            elif _might_be_data(entry):
                passed_over.append(entry)
    except OSError as error:
        raise DataError(f"Cannot read {error.filename or folder}: {error.strerror}.") from None


def _is_data(file: Path) -> bool:
    """Spark, Hive and Trino write files without an extension."""
    if form_by_name(file.name) or re.match(r"part-|[0-9]+_[0-9]+(_[^.]*)?(\.gz|\.bz2|\.zst)?$", file.name):
        return True
    if file.suffix or not file.is_file():
        return False
    with file.open("rb") as opened:
        return re.match(_SIGNATURES["parquet"] + b"|" + _SIGNATURES["arrow"], opened.read(8)) is not None


def _might_be_data(entry: Path) -> bool:
    """Whether the user should hear that it was passed over: all but prose and the bookkeeping of programs."""
    if not _is_hidden(entry.name):
        return not _is_prose(entry.name) and not entry.name.lower().endswith((".md", ".crc", "thumbs.db", ".ini"))
    if re.match(r"[.~]|__|_temporary$|_delta_log$|_spark_metadata$", entry.name):
        return False
    return form_by_name(entry.name) is not None or entry.is_dir()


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
