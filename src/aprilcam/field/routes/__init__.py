"""Planning a robot's route, and following it."""
