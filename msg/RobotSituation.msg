string name
string playfield
Point world
float64 yaw_rad
float64[<=1] heading_rad
float64 speed
string motion  # resting, moving, stalled or lost
float64 age_s
string[<=1] zone
string[<=1] nearest_feature
float64[<=1] nearest_feature_distance_m
string[<=1] drive_id
float64[<=1] coupling
