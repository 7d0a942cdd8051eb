# A place on the playfield. As a velocity, it is how far that moves in a second.
float64 x  # [m]
float64 y  # [m]
