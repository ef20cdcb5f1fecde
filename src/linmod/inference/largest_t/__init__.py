"""The distribution of the largest of several t statistics, which gives exact simultaneous tests and intervals."""
