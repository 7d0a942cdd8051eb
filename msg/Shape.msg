# Only the fields of its type are read.
string TYPE_MARKER="marker"
string TYPE_PATH="path"
string TYPE_POLYGON="polygon"
string TYPE_GATE="gate"
string TYPE_CIRCLE="circle"
string TYPE_TEXT="text"

string type
float64 x         # [m] marker, text
float64 y         # [m]
string label      # marker
string text       # text
Point[] points    # path, polygon, gate
float64 center_x  # [m] circle
float64 center_y  # [m]
float64 radius_m  # [m]
