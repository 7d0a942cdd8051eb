string family
int32 number
float64 z
float64[<=1] x
float64[<=1] y
float64[<=1] size_m
