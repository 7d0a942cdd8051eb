"""The node that drives a camera and tracks its tags."""
