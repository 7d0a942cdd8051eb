bool succeeded
int32[] matched_ids
int32[] missing_ids
string[<=1] reason
float64[<=1] reprojection_error_m   # [m]
float64[<=1] leave_one_out_error_m  # [m]
bool intrinsics_estimated
bool located
