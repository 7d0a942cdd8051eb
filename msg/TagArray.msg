std_msgs/Header header  # capture time
Tag[] tags
uint64 frame_index
bool calibration_stale
