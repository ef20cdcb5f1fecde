"""Hypotheses on the coefficients, written as text."""
