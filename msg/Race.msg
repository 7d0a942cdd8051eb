uint32 number
string name
string playfield
bool running
string[] gates            # as layer/id, in order
uint32 laps
string[] penalty_zones
float64 penalty_s         # [s] for each entry
string[] robots           # empty if it is open to all
float64 started_at        # [s] on the clock of the poses
string[<=1] outcome       # why it ended
RaceStanding[] standings  # the leader first
