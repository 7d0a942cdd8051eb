string MOTION_RESTING="resting"
string MOTION_MOVING="moving"
string MOTION_STALLED="stalled"
string MOTION_LOST="lost"

string name
string playfield
geometry_msgs/Pose pose                  # world and yaw_rad again, with z 0
Point world
float64 yaw_rad                          # [rad]
float64[<=1] heading_rad                 # [rad]
float64 speed                            # [m/s]
string motion
float64 age_s                            # [s]
string[<=1] zone
string[<=1] nearest_feature
float64[<=1] nearest_feature_distance_m  # [m]
string[<=1] drive_id
float64[<=1] coupling                    # [1]
