# What the field did with one camera frame. It is sent after the poses, and only while a take is recorded.
uint64 sequence                   # rises by one with each frame, so that a loss shows
builtin_interfaces/Time received  # on the clock of the poses
PackedDetections detections
RobotStates[] published           # the poses that it led to, as on robots/<name>/pose
string checkpoint                 # the pipeline's state before this frame, when asked for or changed
