rosbag2_bagfile_information:
  version: 5
  storage_identifier: mcap
  starting_time:
    nanoseconds_since_epoch: 1798906000799377680
  duration:
    nanoseconds: 1405260801
  message_count: 139
  topics_with_message_count:
  - topic_metadata:
      name: /aprilcam/take/field
      type: std_msgs/msg/String
      serialization_format: cdr
      offered_qos_profiles: ''
    message_count: 1
  - topic_metadata:
      name: /aprilcam/field_state
      type: aprilcam/msg/FieldState
      serialization_format: cdr
      offered_qos_profiles: "- avoid_ros_namespace_conventions: false\n  deadline:\n
        \   nsec: 854775807\n    sec: 9223372036\n  depth: 1\n  durability: 1\n  history:
        1\n  lifespan:\n    nsec: 854775807\n    sec: 9223372036\n  liveliness: 1\n
        \ liveliness_lease_duration:\n    nsec: 854775807\n    sec: 9223372036\n  reliability:
        1\n"
    message_count: 1
  - topic_metadata:
      name: /aprilcam/playfields/table_1/annotations
      type: aprilcam/msg/AnnotationArray
      serialization_format: cdr
      offered_qos_profiles: "- avoid_ros_namespace_conventions: false\n  deadline:\n
        \   nsec: 854775807\n    sec: 9223372036\n  depth: 1\n  durability: 1\n  history:
        1\n  lifespan:\n    nsec: 854775807\n    sec: 9223372036\n  liveliness: 1\n
        \ liveliness_lease_duration:\n    nsec: 854775807\n    sec: 9223372036\n  reliability:
        1\n"
    message_count: 1
  - topic_metadata:
      name: /aprilcam/robots/apriltag_10/path
      type: nav_msgs/msg/Path
      serialization_format: cdr
      offered_qos_profiles: "- avoid_ros_namespace_conventions: false\n  deadline:\n
        \   nsec: 854775807\n    sec: 9223372036\n  depth: 1\n  durability: 1\n  history:
        1\n  lifespan:\n    nsec: 854775807\n    sec: 9223372036\n  liveliness: 1\n
        \ liveliness_lease_duration:\n    nsec: 854775807\n    sec: 9223372036\n  reliability:
        1\n"
    message_count: 1
  - topic_metadata:
      name: /tf_static
      type: tf2_msgs/msg/TFMessage
      serialization_format: cdr
      offered_qos_profiles: "- avoid_ros_namespace_conventions: false\n  deadline:\n
        \   nsec: 854775807\n    sec: 9223372036\n  depth: 1\n  durability: 1\n  history:
        1\n  lifespan:\n    nsec: 854775807\n    sec: 9223372036\n  liveliness: 1\n
        \ liveliness_lease_duration:\n    nsec: 854775807\n    sec: 9223372036\n  reliability:
        1\n"
    message_count: 1
  - topic_metadata:
      name: /aprilcam/take/checkpoints
      type: std_msgs/msg/String
      serialization_format: cdr
      offered_qos_profiles: ''
    message_count: 1
  - topic_metadata:
      name: /aprilcam/packed_detections
      type: aprilcam/msg/PackedDetections
      serialization_format: cdr
      offered_qos_profiles: ''
    message_count: 52
  - topic_metadata:
      name: /aprilcam/robots/apriltag_10/pose
      type: geometry_msgs/msg/PoseStamped
      serialization_format: cdr
      offered_qos_profiles: ''
    message_count: 26
  - topic_metadata:
      name: /aprilcam/robots/apriltag_11/pose
      type: geometry_msgs/msg/PoseStamped
      serialization_format: cdr
      offered_qos_profiles: ''
    message_count: 26
  - topic_metadata:
      name: /tf
      type: tf2_msgs/msg/TFMessage
      serialization_format: cdr
      offered_qos_profiles: ''
    message_count: 26
  - topic_metadata:
      name: /aprilcam/events
      type: aprilcam/msg/Event
      serialization_format: cdr
      offered_qos_profiles: ''
    message_count: 1
  - topic_metadata:
      name: /aprilcam/take/poses
      type: std_msgs/msg/Float64MultiArray
      serialization_format: cdr
      offered_qos_profiles: ''
    message_count: 2
  compression_format: ''
  compression_mode: ''
  relative_file_paths:
  - take_0.mcap
  files:
  - path: take_0.mcap
    starting_time:
      nanoseconds_since_epoch: 1798906000799377680
    duration:
      nanoseconds: 1405260801
    message_count: 139
