string KIND_DOT="dot"
string KIND_RECTANGLE="rectangle"
string KIND_APRIL_TAG="april_tag"
string KIND_ARUCO_TAG="aruco_tag"

string name
string slug
string kind
Point position
string[<=1] color
string[<=1] cardinal
string[<=1] size
int32[<=1] id
float64[<=1] width_m     # [m]
float64[<=1] height_m    # [m]
float64[<=1] diameter_m  # [m]
