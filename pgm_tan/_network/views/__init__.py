"""A model for people to look at, in a notebook or in the report: its labels and its picture."""
