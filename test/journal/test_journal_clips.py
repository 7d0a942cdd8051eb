import subprocess
from dataclasses import replace
from pathlib import Path

import av
import cv2
import numpy as np
import pytest
from journal_bench import Bench

from aprilcam.errors import CameraNotPresent, ClipDisabled, ClipRateLimited, StorageFailed
from aprilcam.journal.entries import Entry
from aprilcam.journal.recorder import MAX_UNWRITTEN_EVENTS
from aprilcam.model.frame_ring import Ring, RingFrame


def noise(width=160, height=120, seed=0):
    return cv2.imencode(".jpg", np.random.default_rng(seed).integers(0, 255, (height, width), np.uint8))[
        1
    ].tobytes()


def film(bench, pictures):
    for jpeg in pictures:
        bench.ring.add(RingFrame(bench.now, bench.now, jpeg))
        bench.run(1 / 30, apriltag_7=(0, 0))


@pytest.fixture
def small_disk(tmp_path):
    mount = ["mount", "-t", "tmpfs", "-o", "size=2m", "tmpfs", tmp_path]
    if (mounted := subprocess.run(mount, capture_output=True, text=True)).returncode:
        pytest.skip(f"a small disk cannot be mounted here: {mounted.stderr.strip()}")
    yield tmp_path
    subprocess.run(["umount", "--lazy", tmp_path], check=True)


def fill(folder, leaving=0):
    filler = folder / "filler"
    with pytest.raises(OSError, match="No space"):
        filler.write_bytes(bytes(4_000_000))
    with filler.open("r+b") as file:
        file.truncate(filler.stat().st_size - leaving)
    return filler


@pytest.mark.parametrize(("frame_bytes", "held"), [(100, 900), (3000, 320)])
def test_the_ring_holds_thirty_seconds_within_its_bytes(frame_bytes, held):
    ring = Ring(max_bytes=1_000_000)
    for frame in range(3000):
        ring.add(RingFrame(frame / 30, frame / 30, bytes(frame_bytes)))
        assert ring.size <= 1_000_000
    stamps = ring.page(100, 0, 10_000, False).stamps_s
    assert len(stamps) == pytest.approx(held, abs=5)
    assert stamps[-1] - stamps[0] > 29.5 and np.diff(stamps).max() < 0.11


def test_the_ring_keeps_one_timeline():
    ring = Ring()
    for received, stamp in enumerate([10, 11, 11, 10.9, 12, 3, 4]):
        ring.add(RingFrame(stamp, received, b"x"))
    assert ring.page(7, 0, 10, False).stamps_s == [3, 4] and ring.size == 2


@pytest.mark.parametrize("switch", ["allow_clip", "allow_frame"])
def test_policy_refuses_clips(tmp_path, switch):
    bench = Bench(tmp_path)
    film(bench, [noise()] * 3)
    switches = {"allow_clip": False, switch: False}  # the field turns clips off with frames
    bench.recorder.configure(bench.field.model_copy(update=switches))
    film(bench, [noise()] * 3)
    with pytest.raises(ClipDisabled, match=switch):
        bench.export_clip()
    assert not bench.clips.exists()


def test_one_clip_in_ten_seconds_from_whatever_frames_there_are(tmp_path):
    bench = Bench(tmp_path)
    with pytest.raises(CameraNotPresent, match="field-cam"):
        bench.export_clip()
    film(bench, [noise(161, 121)] * 10 + [b"\xff\xd8 damaged"] + [noise(80, 60)] * 10)
    assert not bench.clips.exists()
    clip = bench.export_clip()
    with av.open(clip.path) as video:
        assert [(frame.width, frame.height) for frame in video.decode()] == [(160, 120)] * clip.frames
    assert clip.frames == 20
    with pytest.raises(ClipRateLimited, match="retry in"):
        bench.export_clip()
    assert bench.events("clip_exported")[0].payload["path"] == clip.path

    assert bench.answers.search_clips("robot 7").hits[0].clip == clip.path
    Path(clip.path).unlink()
    assert bench.answers.search_clips("robot 7").hits[0].clip is None


def test_a_full_disk_is_a_clear_error_that_leaves_nothing_and_keeps_the_slot(small_disk):
    bench = Bench(small_disk)
    bench.recorder.flush()
    for seed in range(30):
        bench.ring.add(RingFrame(bench.now + seed / 30, bench.now, noise(seed=seed)))
    for room in (0, 50_000):
        filler = fill(small_disk, leaving=room)
        with pytest.raises(StorageFailed, match="No space left"):
            bench.export_clip()
        assert list(bench.clips.iterdir()) == []
        filler.unlink()
    assert bench.export_clip().frames == 30


def test_events_wait_out_a_full_disk_and_stored_ones_stay_readable(small_disk):
    first = Bench(small_disk)
    first.recorder.close()
    filler = fill(small_disk)
    bench = Bench(small_disk)
    bench.run(1, r=(0, 0))
    [problem] = bench.answers.get_health().problems
    assert "full" in problem and bench.types(besides=[]) == ["journal_started"]
    filler.unlink()
    bench.run(2, r=(0, 0))
    assert bench.types(besides=[]) == ["journal_started", "journal_started", "tag_appeared"]
    assert not bench.answers.get_health().problems


def test_events_past_the_waiting_limit_are_counted(tmp_path):
    bench, entry = Bench(tmp_path), Entry("stall", 0, {"label": "x"})
    bench.recorder.flush()
    for number in range(MAX_UNWRITTEN_EVENTS + 5):
        bench.recorder.emit(replace(entry, timestamp=number))
    bench.recorder.flush()
    assert bench.events("events_lost")[0].payload["count"] == 5
