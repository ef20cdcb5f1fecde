"""Files as people have them: each gives the clean file's result, or an error that says what is wrong and where.

`reading` is the way in. `paths` finds the files, `content` gives their bytes, and a reader in `formats` makes a
`RawTable` of each, with the help of `locating`. `cells` finds the columns' types. `file_dataset` offers the result to
a model, through `streamed` if it is too large to keep.
"""

from linmod.data.files.describe import describe_columns
from linmod.data.files.reading import open_files, read

__all__ = ["describe_columns", "open_files", "read"]
