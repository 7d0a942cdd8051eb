string gate
uint32 lap      # from 1
float64 time_s  # [s] since this robot started, without penalties
