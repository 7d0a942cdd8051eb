"""Thin ROS adapters over the plain modules, and the processes that hold them."""
