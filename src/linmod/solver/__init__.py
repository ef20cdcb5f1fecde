"""Least squares on arrays. Nothing here has heard of formulas, levels or files."""
