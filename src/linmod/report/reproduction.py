"""The command, or failing that the Python call, that makes a report again."""

from __future__ import annotations

import csv
import io
import json
import shlex
from dataclasses import fields
from typing import Any

from linmod.fit import Fit
from linmod.inference.summary import data_label, file_name
from linmod.options import DEFAULTS, NamedContrasts, array_column

_BY_COLUMN = ("levels", "ordered", "baseline", "contrasts")


def reproduction(fit: Fit, output: str) -> str:
    formula, options = fit.specification.formula, _changed_options(fit)
    data, output = _data_argument(fit), file_name(output)
    if data and not fit.options.arrays and not fit.options.env and all(map(_suits_flags, options.values())):
        flags = [
            word for name, value in options.items() for text in _flag_values(value) for word in (f"--{name}", text)
        ]
        given, others = [data, formula], [*flags, "-o", output]
        dashed = any(word.startswith("-") for word in given)
        return shlex.join(["linmod", "report", *([*others, "--", *given] if dashed else [*given, *others])])
    arguments = [repr(formula), repr(data) if data else "data"]
    for name, value in options.items():
        arguments.append(f"{name}={name if name == 'env' or array_column(name) in fit.options.arrays else repr(value)}")
    return f"from linmod import lm\n\nlm({', '.join(arguments)}).report({output!r})"


def _data_argument(fit: Fit) -> str | None:
    """The data's name, unless it stands for standard input or for a list of paths."""
    name = data_label(fit) or "-"
    return name if name != "-" and name == file_name(fit.data_name or "") else None


def without_folders(command: str, fit: Fit, output: str) -> str:
    """A command as it was typed, with only the last part of the data's path and of the page's."""
    short = {flag + output: flag + file_name(output) for flag in ("", "-o", "--output=")}
    if fit.data_name:
        short[fit.data_name] = file_name(fit.data_name)
    return shlex.join(short.get(word, word) for word in shlex.split(command))


def _changed_options(fit: Fit) -> dict[str, Any]:
    """As `lm` takes them."""
    given = {each.name: getattr(fit.options, each.name) for each in fields(fit.options) if each.compare}
    changed = {name: value for name, value in given.items() if value != getattr(DEFAULTS, name)}
    return {
        name: {column: _as_lists(setting) for column, setting in value} if name in _BY_COLUMN else _as_lists(value)
        for name, value in changed.items()
    }


def _as_lists(value: Any) -> Any:
    if isinstance(value, NamedContrasts):
        return value.as_dict()
    return list(map(_as_lists, value)) if isinstance(value, tuple) else value


def _suits_flags(value: Any) -> bool:
    """`--levels COLUMN=A,B` is split at the first `=`, and its words are trimmed."""
    if not isinstance(value, dict):
        return True
    if any(isinstance(setting, dict) for setting in value.values()):  # no flag names contrasts
        return False
    words = [word for setting in value.values() for word in (setting if isinstance(setting, list) else [setting])]
    trimmed = all(word and word == word.strip() for word in (*value, *words) if isinstance(word, str))
    return trimmed and not any("=" in column for column in value)


def _flag_values(value: Any) -> list[str]:
    if isinstance(value, dict):
        return [f"{column}={_setting_text(setting)}" for column, setting in value.items()]
    return value if isinstance(value, list) else [str(value)]


def _setting_text(setting: str | list[Any]) -> str:
    if isinstance(setting, str):
        return setting
    if not all(isinstance(level, str) for level in setting):
        return json.dumps(setting, separators=(",", ":"))
    csv.writer(line := io.StringIO()).writerow(setting)
    return line.getvalue().removesuffix("\r\n")
