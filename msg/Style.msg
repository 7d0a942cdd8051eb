string[<=1] color        # CSS
float64[<=1] line_width  # [px] on the screen
