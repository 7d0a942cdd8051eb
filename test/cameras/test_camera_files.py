import os
import struct
import subprocess
import sys
import zlib

import av
import numpy as np
import pytest
import simplejpeg
from camera_media import number_of, numbered, write_video
from PIL import Image
from pillow_heif import register_heif_opener

from aprilcam.cameras import jpeg
from aprilcam.cameras.frames import Picture
from aprilcam.cameras.pictures import load_picture, read_picture
from aprilcam.cameras.playback import Playback
from aprilcam.cameras.recording import Recording
from aprilcam.cameras.source_names import check_source
from aprilcam.errors import AprilCamError, UnreadableSource
from aprilcam.model.sources import redact, source_kind

CLEAN = numbered(2)
TEXTURE = np.random.default_rng(0).integers(0, 255, (64, 96), np.uint8)

register_heif_opener()  # for saving


def assert_like_clean(gray):
    assert (gray.shape, gray.dtype) == (CLEAN.shape, np.uint8)
    assert gray.flags.c_contiguous and gray.flags.writeable
    assert np.abs(gray.astype(int) - CLEAN).mean() < 2


def save_frames(folder, names):
    for number, name in enumerate(names):
        Image.fromarray(numbered(number)).save(folder / name)


@pytest.mark.parametrize(
    "name_and_mode",
    ["a.JPG L", "é b.jpeg RGB", "a.jpg CMYK", "a.PNG RGBA", "a.png LA", "a.png P", "a.bmp RGB", "a.TIF L",
     "a.webp RGB", "a.HEIC RGB", "a.heif L", "a.pgm L", "a.gif P", "50%d:x.png L"],
)  # fmt: skip
def test_pictures_of_every_kind_read_alike(tmp_path, name_and_mode):
    name, _, mode = name_and_mode.rpartition(" ")
    Image.fromarray(CLEAN).convert(mode).save(tmp_path / name)
    assert_like_clean(read_picture(tmp_path / name))
    (frame,) = Recording(tmp_path / name)
    assert_like_clean(frame.gray)


@pytest.mark.parametrize("name", ["wrong.jpg", "bare"])
def test_content_counts_and_not_the_name(tmp_path, name):
    Image.fromarray(CLEAN).save(tmp_path / name, "PNG")
    (frame,) = Recording(tmp_path / name)
    assert_like_clean(frame.gray)
    assert frame.jpeg is None


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif", "webp", "heic"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_exif_rotation_is_applied(tmp_path, suffix, orientation):
    stored = {1: CLEAN, 2: CLEAN[:, ::-1], 3: CLEAN[::-1, ::-1], 4: CLEAN[::-1], 5: CLEAN.T,
              6: np.rot90(CLEAN), 7: CLEAN[::-1, ::-1].T, 8: np.rot90(CLEAN, -1)}[orientation]  # fmt: skip
    exif = Image.Exif()
    exif[0x0112] = orientation
    path = tmp_path / f"a.{suffix}"
    Image.fromarray(stored).save(path, exif=exif.tobytes())
    picture = load_picture(path)
    assert_like_clean(picture.gray)
    assert_like_clean(jpeg.decode(picture.as_jpeg(), "GRAY")[:, :, 0])
    assert picture.jpeg == (path.read_bytes() if (suffix, orientation) == ("jpg", 1) else None)


@pytest.mark.parametrize("suffix", ["png", "tif"])
@pytest.mark.parametrize("scale", [257, 16, 4])
def test_deep_pictures_keep_their_contrast(tmp_path, suffix, scale):
    Image.fromarray(CLEAN.astype(np.uint16) * scale).save(tmp_path / f"a.{suffix}")
    assert_like_clean(read_picture(tmp_path / f"a.{suffix}"))


def test_transparency_is_white_paper(tmp_path):
    ink = np.zeros((*CLEAN.shape, 4), np.uint8)
    ink[..., 3] = 255 - CLEAN
    Image.fromarray(ink).save(tmp_path / "a.png")
    assert_like_clean(read_picture(tmp_path / "a.png"))


def test_heic_is_read_by_a_program_that_has_not_asked_for_it(tmp_path):
    Image.fromarray(TEXTURE).save(whole := tmp_path / "IMG_0001.HEIC", tile_size=64)
    script = "import sys; from aprilcam.cameras.pictures import *; print(read_picture(sys.argv[1]).shape)"
    assert subprocess.check_output([sys.executable, "-c", script, whole], text=True) == f"{TEXTURE.shape}\n"
    os.truncate(whole, whole.stat().st_size // 2)
    with pytest.raises(UnreadableSource, match=r"\A.*IMG_0001.HEIC: .*cut off.*\Z"):
        read_picture(whole)


def test_a_padded_jpeg_is_whole_and_a_cut_one_is_refused():
    data = jpeg.encode(TEXTURE)
    assert np.array_equal(jpeg.decode(data[:-2] + bytes(40) + data[-2:], "GRAY"), jpeg.decode(data, "GRAY"))
    for damaged in (data[:-900], data[:-900] + data[-2:], data[:20], b""):
        with pytest.raises(UnreadableSource):
            jpeg.decode(damaged, "GRAY")


@pytest.mark.parametrize("sampling", ["411", "420", "422", "440", "444"])
def test_webcam_jpegs_without_huffman_tables_are_read(sampling):
    data = simplejpeg.encode_jpeg(np.dstack([CLEAN] * 3), 90, "BGR", sampling)
    bare = data[: data.index(b"\xff\xc4")] + data[data.index(b"\xff\xda") :]
    assert_like_clean(Picture.of_jpeg(bare).gray)
    assert Picture.of_jpeg(bare).colour().shape == (*CLEAN.shape, 3)


def test_a_folder_is_in_natural_order_without_its_stray_files(tmp_path):
    save_frames(tmp_path, ["frame1.png", "Frame2.JPG", "frame10.HEIC", "frame011.jpeg"])
    for stray in ("._frame1.png", "Thumbs.db", "notes.txt", ".DS_Store"):
        (tmp_path / stray).write_text("stray")
    (tmp_path / "old.png").mkdir()
    warnings = []
    recording = Recording(tmp_path, 10, warnings.append)
    assert warnings == [f"{tmp_path}: skipped what is not a picture: Thumbs.db, notes.txt, old.png"]
    for frames in (recording, recording.ahead()):
        assert [(number_of(frame), frame.stamp) for frame in frames] == [(n, n / 10) for n in range(4)]
    assert recording.length_hint == 4


def test_pictures_named_by_their_time_are_in_its_order(tmp_path):
    save_frames(tmp_path, ["9.9.png", "12.25.png", "12.5.png"])
    assert list(map(number_of, Recording(tmp_path))) == [0, 1, 2]


@pytest.mark.parametrize("suffix", ["jpg", "png"])
def test_unreadable_pictures_in_a_folder_are_named_once_and_skipped(tmp_path, suffix):
    save_frames(tmp_path, [f"{number}.{suffix}" for number in range(3)])
    (tmp_path / f"1.{suffix}").write_bytes(b"")
    Image.fromarray(TEXTURE).save(last := tmp_path / f"3.{suffix}")
    os.truncate(last, last.stat().st_size // 2)
    warnings = []
    recording = Recording(tmp_path, warn=warnings.append)
    for frames in (recording, recording.ahead()):
        assert [(number_of(frame), frame.stamp) for frame in frames] == [(0, 0), (2, 2 / 30)]
    assert len(warnings) == 2
    assert f"1.{suffix}: the file is empty" in warnings[0] and "cut off" in warnings[1]


@pytest.mark.parametrize(
    ("name", "codec", "layout"),
    [("é a:b.MP4", "libx264", "yuv420p"), ("a.mkv", "libx264", "yuv420p10le"), ("a.avi", "mjpeg", ""),
     ("a.mov", "png", "rgb24"), ("a.mjpeg", "mjpeg", ""), ("a.ts", "libx264", "yuv420p"),
     ("a.h264", "libx264", "yuv420p"), ("a.avi", "mpeg4", "yuv420p")],
)  # fmt: skip
def test_videos_of_every_kind_give_every_frame(tmp_path, name, codec, layout):
    path = write_video(tmp_path / name, [numbered(n, (100, 64)) for n in range(8)], codec, layout=layout)
    recording = Recording(path)
    for frames in (list(recording), list(recording.ahead())):
        assert list(map(number_of, frames)) == list(range(8))
        assert [frame.stamp for frame in frames] == pytest.approx(np.arange(8) / 25)
        assert all(frame.gray.shape == (64, 100) and frame.gray[4, 4] > 225 for frame in frames)
        assert all(bool(frame.jpeg) == (codec == "mjpeg") for frame in frames)


def test_a_variable_frame_rate_is_kept_unless_overridden(tmp_path):
    path = write_video(tmp_path / "a.mp4", list(map(numbered, range(4))), times_ms=[500, 530, 700, 720])
    assert [frame.stamp for frame in Recording(path)] == pytest.approx([0, 0.03, 0.2, 0.22])
    assert [frame.stamp for frame in Recording(path, fps=10)] == pytest.approx([0, 0.1, 0.2, 0.3])


@pytest.mark.skipif(not hasattr(av.VideoStream, "set_display_rotation"), reason="this PyAV cannot write one")
@pytest.mark.parametrize("codec", ["libx264", "mjpeg"])
def test_a_phones_portrait_video_is_turned_upright(tmp_path, codec):
    path = write_video(tmp_path / "a.mov", [np.rot90(CLEAN).copy()] * 2, codec, rotation=-90)
    for frame in Recording(path):
        assert frame.gray.shape == CLEAN.shape and frame.gray[4, 4] > 225 > frame.gray[-4, -4]


@pytest.mark.parametrize(
    ("name", "codec"),
    [
        ("a.avi", "mjpeg"),
        ("a.mkv", "libx264"),
        ("a.mp4", "libx264"),
        ("a.ts", "libx264"),
        ("a.mjpeg", "mjpeg"),
    ],
)
def test_a_cut_off_video_gives_its_whole_frames(tmp_path, name, codec):
    pictures = np.random.default_rng(1).integers(0, 255, (8, 64, 96), np.uint8)
    options = {"movflags": "faststart"} if name == "a.mp4" else {}
    path = write_video(tmp_path / name, pictures, codec, times_ms=range(0, 320, 40), options=options)
    whole = [frame.gray for frame in Recording(path)]
    os.truncate(path, int(path.stat().st_size * 0.85))
    cut = [frame.gray for frame in Recording(path).ahead()]
    assert 5 <= len(cut) < 8
    assert np.array_equal(cut, whole[: len(cut)])


def test_real_videos(samples):
    lengths = {
        name: len(list(Recording(samples / "videos" / name).ahead()))
        for name in ("one-marker.avi", "small-markers.mp4")
    }
    assert lengths == {"one-marker.avi": 10, "small-markers.mp4": 34}


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [("gone.jpg", None, "No such file"), ("a.jpg", b"", "empty"), ("a.png", b"<html>", "not a picture"),
     ("a.txt", b"some words\n" * 200, "no video"), ("a.mp4", bytes(5000), "never finished"),
     ("a.HEIC", b"x", "not a picture"), ("a.jpg", jpeg.encode(TEXTURE)[:-900], "cut off")],
    ids=lambda value: value if isinstance(value, str) else "",
)  # fmt: skip
def test_what_cannot_be_read_gets_one_line_naming_it(tmp_path, name, content, cause):
    if content is not None:
        (tmp_path / name).write_bytes(content)
    with pytest.raises(UnreadableSource, match=rf"\A.*{name}: .*{cause}.*\Z"):
        list(Recording(tmp_path / name).ahead())


def test_pixel_bombs_are_refused_under_a_memory_cap(tmp_path):
    def chunk(kind, body):
        return struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))

    for side in (10_000, 60_000):
        header = chunk(b"IHDR", struct.pack(">IIBBBBB", side, side, 8, 6, 0, 0, 0))
        (tmp_path / f"{side}.png").write_bytes(
            b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT", zlib.compress(bytes(999)))
        )
        claim = jpeg.encode(CLEAN).replace(struct.pack(">HH", 64, 96), struct.pack(">HH", side, side), 1)
        (tmp_path / f"{side}.jpg").write_bytes(claim)
    (tmp_path / "big.y4m").write_bytes(b"YUV4MPEG2 W12000 H12000 F25:1 C420\nFRAME\n" + bytes(999))
    script = """
import resource, sys, psutil
import aprilcam.cameras.video
from aprilcam.cameras.recording import Recording
resource.setrlimit(resource.RLIMIT_AS, (psutil.Process().memory_info().vms + 300_000_000,) * 2)
for path in sys.argv[1:]:
    try:
        list(Recording(path).ahead())
    except Exception as error:
        print(type(error).__name__, error)
"""
    run = subprocess.run([sys.executable, "-c", script, *tmp_path.iterdir()], capture_output=True, text=True)
    lines = run.stdout.splitlines()
    assert len(lines) == 5 and not run.stderr
    assert all(line.startswith("UnreadableSource") and "limit of 80 megapixels" in line for line in lines), (
        lines
    )


class Stopwatch:
    now = 1000.0

    def __call__(self):
        return self.now

    def sleep(self, seconds):
        self.now += seconds


def test_playback_loops_at_the_files_own_times(tmp_path):
    path = write_video(tmp_path / "a.mkv", list(map(numbered, range(3))), times_ms=[0, 40, 640])
    clock, recording = Stopwatch(), Recording(path)
    playback = Playback(recording, clock, clock.sleep)
    played = [(number_of(frame), frame.stamp, clock.now) for _ in range(7) if (frame := playback.read())]
    again = 1000.64 + 1 / recording.fps
    expected = zip([0, 1, 2, 0, 1], [1000, 1000.04, 1000.64, again, again + 0.04], strict=True)
    np.testing.assert_allclose(played, [(number, time, time) for number, time in expected], atol=1e-6, rtol=0)


@pytest.mark.case("A source faster than the tracker")
@pytest.mark.parametrize("work_s", [0.01, 0.11, 3600, -3600])
def test_playback_gives_a_late_reader_the_newest_frame(tmp_path, work_s):
    save_frames(tmp_path, [f"{number}.png" for number in range(7)])
    clock = Stopwatch()
    playback, position = Playback(Recording(tmp_path), clock, clock.sleep), -1
    for _ in range(20):
        frame = playback.read()
        position += 1 + frame.missed
        assert -1e-9 <= clock.now - frame.stamp <= 1 / 30
        assert number_of(frame) == position % 7
        clock.now += work_s
    assert position == (62 if work_s == 0.11 else 19)


def test_sources_are_told_apart_and_checked_without_picture_libraries(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save_frames(tmp_path, ["a.png"])
    kinds = {
        "auto": "auto",
        "sim": "sim",
        "/dev/video7": "device",
        "topic:/a/b": "topic",
        "rtsp://localhost/a": "stream",
    }
    assert {check_source(source): source_kind(source) for source in kinds} == kinds
    assert (check_source("a.png"), check_source("2")) == (str(tmp_path / "a.png"), "/dev/video2")
    script = "import sys, aprilcam.cameras; print({'numpy', 'cv2', 'av', 'PIL'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"


@pytest.mark.parametrize(
    ("source", "cause"),
    [("gone.mp4", "gone.mp4: No such file"), (".", "holds no pictures"), ("", "empty"),
     ("topic:image", "topic:/"), ("ftp://me:hunter2@localhost/a", "not ftp"), ("http://", "host"),
     ("rtsp://me:hunter2/x@localhost/a", "%2F"), ("rtsp:/me:hunter2@localhost/a", "://"),
     ("me:hunter2@localhost/a", "://"), ("x" * 5000, "too long")],
    ids=lambda value: value[:12],
)  # fmt: skip
def test_a_bad_source_gets_one_line_and_shows_no_password(tmp_path, monkeypatch, source, cause):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(AprilCamError, match=cause) as refusal:
        check_source(source)
    assert "hunter2" not in str(refusal.value) and "\n" not in str(refusal.value)


@pytest.mark.parametrize(
    "url",
    ["rtsp://me:hunter2@localhost/a", "rtsp://me:a@b/ c#hunter2@localhost/a", "http://hunter2@localhost/a",
     "http://localhost/a?user=me&pwd=hunter2&x=1", "rtsp://localhost/user=me_password=hunter2_channel=1",
     "http://localhost/a?api_key=hunter2", "http://localhost/a?p=hunter2", "http://localhost/a?pwd=x@hunter2"],
)  # fmt: skip
def test_passwords_are_redacted_wherever_cameras_take_them(url):
    shown = redact(f"cannot open {url}")
    assert "hunter2" not in shown and shown.startswith(f"cannot open {url[:4]}")
    assert redact("/home/me@work/pass=1.mp4") == "/home/me@work/pass=1.mp4"
