"""A model and new rows, from memory, a file or a folder: read as in training, and scored."""
