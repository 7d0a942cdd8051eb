"""The solver that fits a camera to a playfield, and its upkeep. Lengths are centimetres."""
