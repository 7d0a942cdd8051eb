string[<=1] name
float64 mount_x        # [m]
float64 mount_y        # [m]
float64[<=1] mount_z   # [m]
float64 mount_yaw_rad  # [rad]
float64[<=1] size_m    # [m]
