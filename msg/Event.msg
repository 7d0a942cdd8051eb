# One entry of the journal. Every payload has a `label`; its other keys name their unit, as in x_cm.
std_msgs/Header header             # its stamp is `timestamp`
uint64 seq
string type
int64 clock_ns                     # when it was written, on the daemon's wall clock; rises with seq
builtin_interfaces/Time timestamp  # when it happened, on the clock of the poses
string payload_json
