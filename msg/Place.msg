# In a request, give a name or else a position.
string KIND_ROBOT="robot"
string KIND_ANNOTATION="annotation"
string KIND_FEATURE="feature"
string KIND_POINT="point"

string[<=1] name      # of a robot, an annotation (layer/id) or a feature
string kind
Point position
float64[<=1] yaw_rad  # [rad]
