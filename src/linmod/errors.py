"""What linmod raises when the input is at fault, how it warns, and how its messages quote the data."""

import sys
import warnings
from collections.abc import Sequence
from types import FrameType

CONTROL_ESCAPES = (
    {code: f"\\{code:03o}" for code in (*range(0x20), 0x7F)}
    | {code: f"\\u{code:04x}" for code in (*range(0x80, 0xA0), 0x2028, 0x2029)}
    | {ord(control): "\\" + letter for control, letter in zip("\a\b\t\n\v\f\r", "abtnvfr", strict=True)}
)


def escape_controls(text: str) -> str:
    """Spell out the control characters in each line as R does, so that quoted data cannot steer the terminal."""
    return "\n".join(line.translate(CONTROL_ESCAPES) for line in text.split("\n"))


def shortened(items: Sequence[str], most: int = 12, rest: str = ", ...", separator: str = ", ") -> str:
    """The first `most` items, then `rest` if some were left out. A `{}` in `rest` becomes their number."""
    shown = separator.join(items[:most])
    return shown + rest.format(len(items) - most) if len(items) > most else shown


class LinmodError(ValueError):
    """Bad input. The message names the cause and the remedy."""

    def __str__(self) -> str:
        return escape_controls(super().__str__())


class FormulaError(LinmodError):
    """A formula or expression that cannot be read or evaluated."""


class DataError(LinmodError):
    """Data that cannot be read, or cannot be used as the model asks."""


class LinmodWarning(UserWarning):
    """A result that is returned, but needs care."""


def warn(message: str) -> None:
    """Issue a `LinmodWarning` at the line that called linmod. Never call this under a cache, which would mute it."""
    frame: FrameType | None = sys._getframe()
    depth = outermost = 1
    while frame is not None:
        # Frames of other libraries, such as decorators', may lie between linmod's own.
        if frame.f_globals.get("__name__", "").partition(".")[0] == "linmod":
            outermost = depth
        frame, depth = frame.f_back, depth + 1
    warnings.warn(escape_controls(message), LinmodWarning, stacklevel=outermost + 1)


def missing_extra(problem: str, extra: str) -> DataError:
    return DataError(f'{problem}. In your clone of linmod, run: pip install ".[{extra}]"')


def data_changed() -> DataError:
    return DataError("The data has changed since the model was fitted. Fit it again, or fit it to a copy.")
