"""Frames as real cameras and phones send them."""

import re

import av
import cv2
import numpy as np
import pytest
from camera_media import numbered
from sensor_msgs.msg import Image

from aprilcam.cameras import jpeg
from aprilcam.cameras.recording import Recording
from aprilcam.errors import UnreadableSource
from aprilcam.ros.nodes.camera.image_messages import picture_of

SCENE = cv2.resize(np.random.default_rng(0).integers(0, 255, (60, 80, 3), np.uint8), (636, 476))
SCENE[200:260] = 128  # the grey that libjpeg draws where data is missing


def webcam_jpeg(interval, padding):
    options = [cv2.IMWRITE_JPEG_RST_INTERVAL, interval, cv2.IMWRITE_JPEG_SAMPLING_FACTOR, 0x211111]
    plain = cv2.imencode(".jpg", SCENE, options)[1].tobytes()
    header, marker, scan = plain.partition(b"\xff\xda")
    padded = re.sub(rb"\xff[\xd0-\xd7\xd9]", lambda found: padding + found[0], scan)
    return plain, header + marker + padded


@pytest.mark.parametrize("padding", [b"", b"\0\0\0", b"\x17" * 11], ids=["bare", "zeros", "junk"])
@pytest.mark.parametrize("interval", [0, 7, 40, 320])
def test_a_whole_jpeg_is_read_and_one_that_lacks_a_part_is_refused(interval, padding):
    plain, data = webcam_jpeg(interval, padding)
    for whole in (data, data[:-2], data + bytes(900), data[:-2] + bytes(9000) + data[-2:]):
        for colours in ("GRAY", "BGR"):
            assert np.array_equal(jpeg.decode(whole, colours), jpeg.decode(plain, colours))
    rng = np.random.default_rng(interval)
    for at in rng.integers(2000, len(data) - 4000, 10):
        cut = [data[:at] + end for end in (b"", data[-2:], bytes(len(data) - at))]
        # A lost USB packet.
        for damaged in (*cut, *(data[:at] + data[at + size :] for size in (500, 3060))):
            with pytest.raises(UnreadableSource):
                jpeg.decode(damaged, "GRAY")


@pytest.mark.parametrize("encoding", ["nv12", "nv21"])
def test_planar_images_with_padded_rows(encoding):
    planes = np.zeros((72, 80), np.uint8)
    planes[:48, :64] = luma = numbered(6, (64, 48))
    planes[48:, :64] = np.tile((90, 200) if encoding == "nv12" else (200, 90), 32)
    picture = picture_of(Image(height=48, width=64, step=80, encoding=encoding, data=planes.tobytes()))
    assert np.array_equal(picture.gray, luma)
    blue, _, red = picture.colour()[30, 40].tolist()
    assert red > 200 and blue < 70


@pytest.mark.parametrize(
    ("tag", "fps"),
    [("240.000000", 240), ("120", 120), ("2", 2), ("29.97", 30), ("0", 30), ("nan", 30), ("x", 30)],
)
def test_a_video_is_timed_by_its_capture_rate(tmp_path, tag, fps):
    with av.open(str(tmp_path / "phone.mp4"), "w", options={"movflags": "use_metadata_tags"}) as container:
        container.metadata["com.android.capture.fps"] = tag
        stream = container.add_stream("libx264", rate=30, width=96, height=64)
        for number in range(6):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(numbered(number), "gray")))
        container.mux(stream.encode())
    for given, rate in ((None, fps), (50, 50)):
        recording = Recording(tmp_path / "phone.mp4", given)
        assert [frame.stamp for frame in recording] == pytest.approx(np.arange(6) / rate)
        assert recording.fps == pytest.approx(rate)
