string RELATION_CONFIRMED_BY="confirmed_by"
string RELATION_CONTRADICTED_BY="contradicted_by"

uint32 source  # a cue
uint32 target  # an observation
string relation
float64 lag_s  # [s]
