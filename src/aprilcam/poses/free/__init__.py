"""Poses in three dimensions, for bodies that may rise and tilt. docs/free-bodies.md gives the method."""
