"""Comparing fitted models, nested or not."""
