string STATE_RECORDING="recording"
string STATE_COMPLETE="complete"
string STATE_INTERRUPTED="interrupted"

string name
string path         # a rosbag2 folder on the daemon's host
string state
builtin_interfaces/Time started_at
float64 duration_s  # [s]
uint64 frames       # of all cameras together
uint64 size_bytes
bool pictures
TakeRobot[] robots
string[] problems   # whatever was lost or left out
