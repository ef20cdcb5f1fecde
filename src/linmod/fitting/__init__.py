"""The passes over the rows that make a fit, and those that its per-row results need."""
