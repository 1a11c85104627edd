"""Learning a `Card`: its rules, searched for or given; their points; and its network."""
