"""Finds where markers lie from pictures alone: they are equal squares on one floor."""
