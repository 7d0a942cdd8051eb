string layer
string id
Shape shape
Style style
float64[<=1] ttl_seconds  # [s] as it was given; the field removes the annotation when it runs out
bool keep                 # it is still there after the daemon restarts
