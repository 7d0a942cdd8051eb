string FAMILY_APRILTAG="apriltag"
string FAMILY_ARUCO="aruco"

string family
int32 number
