"""What happened on the field: events, drives, clips and search. Imports no ROS."""
