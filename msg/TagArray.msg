std_msgs/Header header  # capture time, and the playfield's frame (with no playfield, the camera's)
Tag[] tags
uint64 frame_index
bool calibration_stale
