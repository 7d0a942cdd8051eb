string ROLE_CUE="cue"
string ROLE_OBSERVATION="observation"

uint32 id
string role
string kind
float64 t_s          # [s] into the drive
string label
bool[<=1] confirmed  # of a cue, once it is known
