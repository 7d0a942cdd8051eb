# What `aprilcam follow` is doing with one robot. Sent on every change, and once a second.
string STATE_IDLE="idle"
string STATE_DRIVING="driving"
string STATE_ARRIVED="arrived"
string STATE_BLOCKED="blocked"
string STATE_STALE="stale"

string robot
string state
string detail
