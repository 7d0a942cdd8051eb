# Every robot seen on one playfield at one moment, in flat arrays for speed.
std_msgs/Header header         # capture time, and the playfield's frame
builtin_interfaces/Time stamp  # the same time
string playfield
string[] names
float64[] positions            # [m] x, y
float64[] yaws                 # [rad]
float64[] velocities           # [m/s] x, y along the world's axes
float64[] turn_rates           # [rad/s]
float64[] covariances          # [SI] 3 x 3 over x, y, yaw
float64[] rate_variances       # [SI] of velocity, of turn rate
string[] markers_seen
bool calibration_stale

# The free bodies among them. Vectors, and the small turns in covariances, are on the world's axes.
string[] free_names
float64[] free_positions          # [m] x, y, z
float64[] free_angles             # [rad] roll, pitch, yaw
float64[] free_twists             # [SI] linear x, y, z, then angular
float64[] free_covariances        # [SI] 6 x 6
float64[] free_twist_covariances  # [SI] 6 x 6
