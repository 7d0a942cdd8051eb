string family  # apriltag or aruco
int32 number
