# One frame's tags, from a tracker to the field, in flat arrays for speed.
builtin_interfaces/Time stamp
string camera
uint64 frame_index
uint32 width
uint32 height
uint8[] families    # 0 apriltag, 1 aruco
int32[] numbers
float64[] corners   # 8 a tag
float64[] sigmas    # of the centre, in pixels
