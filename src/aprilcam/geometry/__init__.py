"""Lenses, cameras and the top-down view. Lengths are centimetres."""
