"""Comparing learners by cross-validation, and learned structures by their arcs."""
