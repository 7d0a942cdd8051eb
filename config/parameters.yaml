# Every node's parameters, with their defaults. An empty text is an unset value. They are read at start.
#   ros2 run aprilcam field_node --ros-args --params-file parameters.yaml
/**:
  ros__parameters:
    # auto, a device, a picture, a folder, a video, a URL, topic:/name or sim. With sim, give it to
    # every node, so that each keeps the simulator's state apart from the real one.
    source: ""
    network: local  # or lan
    peers: ""       # hosts to reach where multicast is blocked
    use_sim_time: false

/**/camera:
  ros__parameters:
    camera: ""           # its name: field-cam, or with auto one for each device
    lens: ""             # a lens file
    dictionary: ""       # names or auto, in place of those in the documents
    detector: aprilcam   # or apriltag_ros
    other_cameras: ""    # NAME=SOURCE for each camera that another node on this host runs
    allow_frame: true
    # What the simulator shows.
    playfield: ""
    robots: ""
    camera_height_cm: ""
    world_frame: map

/**/field:
  ros__parameters:
    camera: ""           # the name of each source; any other camera is taken up when it reports
    playfield: ""        # a playfield file
    robots: ""           # a robots file
    camera_height_cm: "" # one for all cameras, or one for each
    world_frame: map
    map_to_odom: ""      # ROBOT or ROBOT:ODOM_FRAME:BASE_FRAME
    allow_frame: true
    allow_clip: true
    # Any topic's quality of service can be changed, by its full name:
    # qos_overrides./aprilcam/robots/rover/pose.publisher.reliability: best_effort

/**/web:
  ros__parameters:
    web_host: 127.0.0.1
    web_port: 8765

/**/mcp:
  ros__parameters:
    daemon: ""           # HOST[:DOMAIN_ID] of a daemon elsewhere
    read_only: false
