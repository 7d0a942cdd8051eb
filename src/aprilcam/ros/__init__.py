"""What nodes and clients share of ROS: names, conversion, services and networking."""
