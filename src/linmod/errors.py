"""What linmod raises when the input is at fault."""


class LinmodError(ValueError):
    """Bad input. The message names the cause and the remedy."""


class FormulaError(LinmodError):
    """A formula or expression that cannot be read or evaluated."""


class DataError(LinmodError):
    """Data that cannot be read, or cannot be used as the model asks."""


class LinmodWarning(UserWarning):
    """A result that is returned, but needs care."""


def missing_extra(problem: str, extra: str) -> DataError:
    return DataError(f'{problem}. In your clone of linmod, run: pip install ".[{extra}]"')


def data_changed() -> DataError:
    return DataError("The data has changed since the model was fitted. Fit it again, or fit it to a copy.")
