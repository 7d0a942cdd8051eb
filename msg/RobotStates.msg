# Every robot seen on one playfield at one moment, in flat arrays for speed.
builtin_interfaces/Time stamp
string playfield
string[] names
float64[] positions       # x, y
float64[] yaws
float64[] velocities      # x, y along the world's axes
float64[] turn_rates
float64[] covariances     # 3 x 3 over x, y, yaw
float64[] rate_variances  # of velocity, of turn rate
string[] markers_seen
bool calibration_stale
