uint32 id
string role  # cue or observation
string kind
float64 t_s  # into the drive
string label
bool[<=1] confirmed  # of a cue, once it is known
