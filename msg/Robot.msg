# A lost robot keeps its last pose, and age_s says how old that is.
string STATUS_SEEN="seen"
string STATUS_LOST="lost"

std_msgs/Header header        # when it was last seen, and its playfield's frame
string name
string playfield
bool seen
string status
geometry_msgs/Pose[<=1] pose  # the same pose as the fields below
Point[<=1] world
float64[<=1] yaw_rad          # [rad]
float64[<=1] heading_rad      # [rad]
float64[<=1] speed            # [m/s]
float64[<=1] turn_rate_rad_s  # [rad/s]
builtin_interfaces/Time[<=1] timestamp
float64[<=1] age_s            # [s]

# For a free body. Its rotation is Rz(yaw) Ry(pitch) Rx(roll).
float64[<=1] world_z          # [m]
float64[<=1] roll_rad         # [rad]
float64[<=1] pitch_rad        # [rad]
