string name
string slug
string kind  # dot, rectangle, april_tag or aruco_tag
Point position
string[<=1] color
string[<=1] cardinal
string[<=1] size
int32[<=1] id
float64[<=1] width_m
float64[<=1] height_m
float64[<=1] diameter_m
