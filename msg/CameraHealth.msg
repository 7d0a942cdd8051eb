string[<=1] name
string state        # one of Camera's STATE constants
string[<=1] detail
float64[<=1] age_s  # [s] of the newest frame; empty if there has been none
uint64 frames
float64 fps         # [Hz]
