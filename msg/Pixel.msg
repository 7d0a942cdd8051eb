# The centre of the top-left pixel is (0, 0).
float64 x  # [px]
float64 y  # [px]
