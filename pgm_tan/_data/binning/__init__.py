"""Choosing the states of each column: its kind, and the cut points of a number."""
