# One frame's tags, from a tracker to the field, in flat arrays for speed.
uint8 FAMILY_APRILTAG=0
uint8 FAMILY_ARUCO=1

builtin_interfaces/Time stamp
string camera
uint64 frame_index
uint32 width
uint32 height
uint8[] families
int32[] numbers
float64[] corners  # [px] 8 a tag
float64[] sigmas   # [px] of the centre
bool view_moved    # the background has shifted since a marker was last in view
