"""Files as people have them: each gives the clean file's result, or an error that says what is wrong and where."""

from linmod.sources.files.describe import describe_columns
from linmod.sources.files.opening import open_files, read

__all__ = ["describe_columns", "open_files", "read"]
