string STATE_OK="ok"
string STATE_STARTING="starting"
string STATE_ABSENT="absent"
string STATE_NO_PERMISSION="no_permission"
string STATE_BUSY="busy"
string STATE_SILENT="silent"
string STATE_FROZEN="frozen"
string STATE_FAILED="failed"

string name
int32 number
bool present
bool usable
string[<=1] playfield
bool calibrated
bool calibration_stale
bool located
string state
string[<=1] detail
string[<=1] calibration_detail
string[<=1] tag_advice  # why expected tags are not read, and which dictionary would read them
string[<=1] source_kind  # auto, device, file, stream, topic or sim, once its process has reported
