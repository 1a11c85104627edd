"""Counts, the network record and inference, on arrays of small integers."""
