bool running
uint64 seq
CameraHealth video     # the worst camera
CameraHealth[] cameras
float64[<=1] coupling  # [1]
string[] problems
