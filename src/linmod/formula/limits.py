"""How large a formula may be. Anything larger is refused before it takes time or memory."""

MAX_LENGTH = 500_000
"""Characters of text."""

MAX_DEPTH = 100
"""Levels of a syntax tree, so that whatever walks one may recurse."""

MAX_TERMS = 10_000
"""Terms of a model, and of each part of its formula."""

MAX_ORDER = 100
"""Variables in one interaction."""

MAX_STEPS = 1_000_000
"""Terms formed on the way to a model, duplicates included."""
