"""Estimated marginal means and slopes, on a reference grid."""
