"""Each option in one line, for `aprilcam daemon start` and the launch file alike."""

from aprilcam.model.sources import SIM_VARIANTS

HELP = {
    "namespace": "The ROS namespace, /aprilcam by default. Each has its own stored state.",
    "source": "auto, a device, a picture, a folder, a video, a take, a stream's URL, topic:/name, sim, "
    f"or sim: with any of {', '.join(SIM_VARIANTS)} joined by +. Repeatable.",
    "camera": "The camera's name; give one for each source.",
    "playfield": "A playfield file to link the cameras to.",
    "robots": "A robots file: names and mounts.",
    "camera_height_cm": "From the table to the lens; give one for all cameras, or one for each.",
    "dictionary": "Such as 6x6_50, DICT_5X5_100 or tag36h11:inverted, or auto for every kind. Repeatable.",
    "network": "local (this machine only) or lan.",
    "peers": "A host to reach where multicast is blocked.",
    "role": "all, camera (cameras only) or field (everything else).",
    "detector": "aprilcam or apriltag_ros.",
    "world_frame": "The tf frame of the poses.",
    "map_to_odom": "ROBOT or ROBOT:ODOM_FRAME:BASE_FRAME: place that robot's odom frame in the world.",
    "allow_frame": "Whether pictures may leave the camera's process.",
    "allow_clip": "Whether clips may be kept and exported.",
    "use_sim_time": "Take the time from /clock.",
    "web": "Whether to serve the live page.",
    "web_host": "The page's address; any but loopback needs a token.",
    "web_port": "The page's port; a free one is used if this is taken.",
    "rviz": "Whether to open RViz on the field.",
}
