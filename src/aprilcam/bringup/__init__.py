"""Starting, watching and stopping the processes, with or without ROS launch."""
