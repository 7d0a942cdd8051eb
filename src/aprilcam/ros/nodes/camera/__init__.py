"""A camera's process: a driver node and a tracker node."""
