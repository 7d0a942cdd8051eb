string backend
string reason
