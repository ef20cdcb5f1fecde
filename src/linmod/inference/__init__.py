"""The analyses of a fit, one to a file. Each takes a `Fit` and returns numbers or a table."""
