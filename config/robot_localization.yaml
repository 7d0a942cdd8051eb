# Fuses the robot `apriltag_7`'s wheel odometry with AprilCam's poses, and publishes `map` to `odom`:
#   ros2 run robot_localization ekf_node --ros-args --params-file robot_localization.yaml
# Do not also use map_to_odom for this robot. The robot itself must publish `odom` to `base_link`.
ekf_filter_node:
  ros__parameters:
    frequency: 30.0
    two_d_mode: true
    map_frame: map
    odom_frame: odom
    base_link_frame: base_link
    world_frame: map
    # Poses carry their capture time, which is earlier than the newest odometry.
    smooth_lagged_data: true
    history_length: 0.5

    # Each list selects from x y z, roll pitch yaw, their rates, and acceleration.
    odom0: odom
    odom0_config: [false, false, false, false, false, false,
                   true,  true,  false, false, false, true,
                   false, false, false]

    # The pose alone: the twist is derived from it, and would be counted twice.
    odom1: /aprilcam/robots/apriltag_7/odom
    odom1_config: [true,  true,  false, false, false, true,
                   false, false, false, false, false, false,
                   false, false, false]
