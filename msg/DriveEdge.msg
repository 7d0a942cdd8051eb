uint32 source    # a cue
uint32 target    # an observation
string relation  # confirmed_by or contradicted_by
float64 lag_s
