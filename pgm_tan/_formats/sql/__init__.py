"""A network as one SELECT, which scores rows inside a database."""
