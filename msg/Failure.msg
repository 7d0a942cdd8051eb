# Why a service call or a goal failed. An empty kind means that it did not.
string NONE=""
string INVALID_ARGUMENT="InvalidArgument"
string MALFORMED_DOCUMENT="MalformedDocument"
string NAME_TAKEN="NameTaken"
string UNREADABLE_SOURCE="UnreadableSource"
string UNKNOWN_CAMERA="UnknownCamera"
string UNKNOWN_PLAYFIELD="UnknownPlayfield"
string UNKNOWN_ROBOT="UnknownRobot"
string UNKNOWN_PLACE="UnknownPlace"
string ROBOT_NOT_SEEN="RobotNotSeen"
string CAMERA_NOT_PRESENT="CameraNotPresent"
string NOT_CALIBRATED="NotCalibrated"
string NO_PLAYFIELD_LINKED="NoPlayfieldLinked"
string CONNECTION_FAILED="ConnectionFailed"
string DAEMON_FAILED="DaemonFailed"
string STORAGE_FAILED="StorageFailed"
string READ_ONLY="read_only"
string FRAME_THROTTLED="frame_throttled"
string CLIP_RATE_LIMITED="clip_rate_limited"
string RATE_LIMITED="rate_limited"
string FRAME_DISABLED="frame_disabled"
string CLIP_DISABLED="clip_disabled"
string INTERNAL_ERROR="internal error"
string CANCELLED="Cancelled"

string kind
string message
float64 retry_after_s  # [s]
