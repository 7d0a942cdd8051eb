"""Lenses, calibration and the top-down view. Lengths are centimetres."""
