"""Tables in files: first the cells as they were typed, then each column's values."""
