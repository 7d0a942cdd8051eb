# One tag in one frame. A sequence of at most one is empty where the value is unknown.
# For a mounted tag, world, yaw and velocity are the robot's.
TagId tag
string[<=1] robot
bool calibrated
geometry_msgs/Pose[<=1] pose  # the same pose as the fields below
Point[<=1] world
float64[<=1] yaw_rad          # [rad] where the front faces
float64[<=1] heading_rad      # [rad] direction of motion; empty at rest
Point[<=1] world_velocity
float64[<=1] speed            # [m/s]
float64[<=1] turn_rate_rad_s  # [rad/s]
Pixel pixel
Pixel[4] pixel_corners        # front-left, front-right, back-right, back-left
Point[<=4] world_corners
float64[<=1] sigma_m          # [m]
float64[<=1] measured_size_m  # [m]
bool mount_z_applied
bool duplicate                # another tag in this frame has the same id
builtin_interfaces/Time timestamp
float64 age_s                 # [s]

# For a free body. Its rotation is Rz(yaw) Ry(pitch) Rx(roll).
float64[<=1] world_z          # [m]
float64[<=1] roll_rad         # [rad]
float64[<=1] pitch_rad        # [rad]
float64[<=1] velocity_z       # [m/s]
float64[<=36] covariance      # [pose] 6 x 6 in metres and radians, as in geometry_msgs/PoseWithCovariance

OpticalPose[<=1] optical_pose  # for a camera with a lens and no playfield, where the tag's size is known
