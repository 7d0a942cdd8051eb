# A lost robot keeps its last pose, and age_s says how old that is.
string name
string playfield
bool seen
string status  # seen or lost
Point[<=1] world
float64[<=1] yaw_rad
float64[<=1] heading_rad
float64[<=1] speed
float64[<=1] turn_rate_rad_s
builtin_interfaces/Time[<=1] timestamp
float64[<=1] age_s
