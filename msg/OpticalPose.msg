# A tag in its camera's optical frame. As in apriltag_ros, the tag's x is to its right, y to its top, z out of it.
float64 x        # [m]
float64 y        # [m]
float64 z        # [m]
float64 qx       # [1]
float64 qy       # [1]
float64 qz       # [1]
float64 qw       # [1]
float64 sigma_m  # [m] along the line of sight
