"""The ways out: pgmpy networks, their file formats and our own model file."""
