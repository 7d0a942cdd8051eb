# Why a service call failed. An empty kind means that it did not.
string kind
string message
float64 retry_after_s
