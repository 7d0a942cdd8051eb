string[<=1] name
float64 mount_x
float64 mount_y
float64[<=1] mount_z
float64 mount_yaw_rad
float64[<=1] size_m
