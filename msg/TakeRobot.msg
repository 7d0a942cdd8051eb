# One robot's part in a take.
string name
uint64 poses
float64 distance_m     # [m]
float64 mean_speed     # [m/s]
float64 max_speed      # [m/s]
uint32 gaps
float64 longest_gap_s  # [s]
