"""From codes to a network."""
