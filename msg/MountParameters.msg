string[<=1] name
float64 mount_x             # [m]
float64 mount_y             # [m]
float64[<=1] mount_z        # [m]
float64 mount_yaw_rad       # [rad]
float64[<=1] size_m         # [m]
bool free
float64 mount_pitch_rad     # [rad]
float64 mount_roll_rad      # [rad]
float64[<=1] mount_sigma_m  # [m]
float64[<=1] radius_m       # [m]
string[<=1] label
