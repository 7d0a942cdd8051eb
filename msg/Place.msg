# In a request, give a name or else a position.
string[<=1] name  # of a robot, an annotation (layer/id) or a feature
string kind       # robot, annotation, feature or point
Point position
float64[<=1] yaw_rad
