# Everything drawn on one playfield.
std_msgs/Header header
string playfield
Annotation[] annotations
uint64 revision  # rises with every change, expiry included
