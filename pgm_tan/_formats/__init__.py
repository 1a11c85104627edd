"""The ways in and out: pgmpy, network files, SQL, workbooks and our own model file."""
