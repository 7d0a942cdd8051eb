"""The per-frame path from detections to poses, shared by the daemon and by `track`."""

from aprilcam.calibration.auto_calibrator import CalibrationChange
from aprilcam.poses.camera_poses import CameraPoses
from aprilcam.poses.frames import FusedFrame, PlacedFrame
from aprilcam.poses.playfield_poses import PlayfieldPoses

__all__ = ["CalibrationChange", "CameraPoses", "FusedFrame", "PlacedFrame", "PlayfieldPoses"]
