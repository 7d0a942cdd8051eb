# Metres on the playfield, or metres a second.
float64 x
float64 y
