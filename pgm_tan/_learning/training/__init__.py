"""A training table, in memory or partitioned, encoded and counted once for every learner."""
