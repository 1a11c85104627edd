"""From raw values to codes: columns, variables, cut points and labels."""
