"""Telling the table from the titles, units, notes and totals around it, in a text file or a sheet."""
