string[<=1] clip
float64 t_s    # [s] into the clip, or without one into the drive
string label
string kind
string[<=1] drive_id
float64 score  # [1]
uint64 seq
builtin_interfaces/Time timestamp
