"""Choosing terms: `drop1`, `add1` and `step`."""
