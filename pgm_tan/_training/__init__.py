"""A training table, in memory or partitioned, prepared once for every learner."""
