"""Frames that live on a cluster. Passes go to the partitions, and only their results come back."""
