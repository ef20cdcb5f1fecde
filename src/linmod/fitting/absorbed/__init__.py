"""Fitting with absorbed effects: the pass that sums by level, the fit from those sums, and what such a fit refuses."""
