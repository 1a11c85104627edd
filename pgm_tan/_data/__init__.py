"""From a raw file or table to codes."""
