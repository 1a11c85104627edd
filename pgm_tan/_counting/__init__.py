"""Encoded rows, and counts of them."""
