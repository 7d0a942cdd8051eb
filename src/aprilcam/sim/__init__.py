"""A simulated table, robots and cameras that know the truth."""
