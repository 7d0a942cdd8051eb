"""Takes: recorded trials as rosbag2 folders, and everything that is made from one. No ROS is imported."""
