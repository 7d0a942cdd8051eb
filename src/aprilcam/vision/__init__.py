"""Finds tags in grey pictures and follows them from frame to frame."""

from aprilcam.vision.tracker import Tracker, warm_up

__all__ = ["Tracker", "warm_up"]
