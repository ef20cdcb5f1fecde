"""Data that other libraries hold in this process, as datasets and columns."""
