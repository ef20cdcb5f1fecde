"""A compact letter display: two means share a letter if and only if they do not differ."""

from __future__ import annotations

import string

import numpy as np

from linmod.arrays import Floats, Mask


def letters_of(means: Floats, differs: Mask) -> list[str]:
    """`differs` has an entry for each pair, in the order of `np.triu_indices`. A mean that is NaN gets no letter."""
    alike = np.ones((len(means), len(means)), bool)
    alike[np.triu_indices(len(means), 1)] = ~differs
    rising = np.argsort(means, kind="stable")[: np.count_nonzero(~np.isnan(means))]
    letters = [""] * len(means)
    for number, group in enumerate(sorted(_groups((alike & alike.T)[np.ix_(rising, rising)]))):
        # After Z come a1, b1 and so on, which can still be told apart when they are run together.
        turn, place = divmod(number, len(string.ascii_letters))
        for member in rising[group]:
            letters[member] += f"{string.ascii_letters[place]}{turn or ''}"
    return letters


def _groups(alike: Mask) -> list[list[int]]:
    """Sets of means that are all alike, each as large as can be, until each alike pair and each mean is in one."""
    groups, waiting = [], alike.copy()
    for first in range(len(alike)):
        while waiting[first].any():
            members = np.zeros(len(alike), bool)
            members[[first, waiting[first].argmax()]] = True
            candidates = alike[members].all(axis=0) & ~members
            while candidates.any():
                members[joining := candidates.argmax()] = True
                candidates &= alike[joining] & ~members
            waiting[np.ix_(members, members)] = False
            groups.append(np.flatnonzero(members).tolist())
    return groups
