string family        # one of TagId's FAMILY constants
int32 number
float64 z            # [m]
float64[<=1] x       # [m]
float64[<=1] y       # [m]
float64[<=1] size_m  # [m]
