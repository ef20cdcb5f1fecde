"""Files as people have them: each gives the clean file's result, or an error that says what is wrong and where."""

from linmod.data.files.describe import describe_columns
from linmod.data.files.formats import open_files, read

__all__ = ["describe_columns", "open_files", "read"]
