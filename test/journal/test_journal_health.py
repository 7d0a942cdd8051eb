import pytest

from aprilcam.journal.records import CameraHealth
from aprilcam.journal.video_health import VideoHealth, diagnose, worst

LIVE = CameraHealth(name="live", state="ok", age_s=0.02, frames=900, fps=30)


@pytest.mark.parametrize(
    ("changes", "silent_s", "verdict"),
    [
        ({}, 0.4, "HEALTHY"),
        ({"age_s": 1.5, "fps": 0.5}, 0.4, "HEALTHY"),
        ({"state": "frozen", "detail": "it repeats one frame"}, 0.4, "FROZEN"),
        ({"state": "silent", "age_s": 5.2}, 0.4, "FROZEN"),
        ({"state": "starting", "age_s": 8}, 0.4, "FROZEN"),
        ({}, 6, "FROZEN"),
        ({}, 600, "NO_FRAMES"),
        ({"state": "absent", "age_s": 60}, 0.4, "NO_FRAMES"),
        ({"state": "busy", "age_s": None, "frames": 0}, 0.4, "NO_FRAMES"),
        ({"state": "silent", "age_s": None, "frames": 0}, 60, "NO_FRAMES"),
    ],
)
def test_the_worst_camera_decides(changes, silent_s, verdict):
    video = VideoHealth()
    video.report(LIVE, 100)
    video.report(LIVE.model_copy(update={"name": "other", **changes}), 100 - silent_s)
    cameras = video.cameras(100, ["live", "other"])
    found = diagnose(cameras)
    assert found.diagnosis == verdict and len(found.reasons) == 2
    assert verdict == "HEALTHY" or worst(cameras).name == "other"


@pytest.mark.parametrize("configured", [[], ["field-cam"]])
def test_no_camera_is_no_frames(configured):
    assert diagnose(VideoHealth().cameras(0, configured)).diagnosis == "NO_FRAMES"
