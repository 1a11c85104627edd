"""From raw values to codes: fields, variables and their states."""
