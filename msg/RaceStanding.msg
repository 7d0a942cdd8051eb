uint32 rank
string robot
bool finished
uint32 laps              # completed
float64 started_at       # [s] on the clock of the poses
float64 time_s           # [s] at its latest gate, with penalties
uint32 penalties
float64 penalty_s        # [s] for all of them
float64[] lap_times_s    # [s]
float64[<=1] best_lap_s  # [s]
string[<=1] next_gate
RaceSplit[] splits
