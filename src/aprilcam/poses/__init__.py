"""The per-frame path from detections to poses, shared by the daemon and by `track`."""

from aprilcam.poses.camera_poses import CameraPoses
from aprilcam.poses.frames import FusedFrame, PlacedFrame
from aprilcam.poses.keeper import Change
from aprilcam.poses.playfield_poses import PlayfieldPoses

__all__ = ["CameraPoses", "Change", "FusedFrame", "PlacedFrame", "PlayfieldPoses"]
