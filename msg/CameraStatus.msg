# From each camera, twice a second and on any change of state.
string name
string host
string instance       # new for each process, so that two cameras of one name can be told apart
string source         # with any password removed
string identity       # of the hardware; empty for other sources
string state          # one of Camera's STATE constants
string detail         # the cause and the fix; when ok, whatever is not as it was asked for
string tag_advice     # why expected tags are not read, and which dictionary would read them
uint32 width
uint32 height
string pixel_format   # a device's own, such as MJPG
float64 fps           # [Hz] as measured
uint64 frames
uint64 dropped
float64[<=1] age_s    # [s] since the last frame arrived
float64 latency_s     # [s] from the frame's stamp to its detections
float64 clock_skew_s  # [s] this host's clock less the source's stamps
int32[<=1] exposure
int32[<=1] gain
string lens_json      # from a lens file or camera_info; empty where there is none
