# Only the fields of its type are read.
string type       # marker, path, polygon, circle or text
float64 x         # marker, text
float64 y
string label      # marker
string text       # text
Point[] points    # path, polygon
float64 center_x  # circle
float64 center_y
float64 radius_m
