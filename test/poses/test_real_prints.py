import json
import re

import numpy as np
import pytest

from aprilcam.cli.main import root_command

# The photo's tags stand in columns of five, at a pitch of twice their size.
GRID = {number: ((number - 1) // 5 * 10 - 35, 20 - (number - 1) % 5 * 10) for number in range(1, 41)}
# The video's larger board, a row at a time, in units of its pitch.
BOARD = [[560, 109, 308], [962, 1000, 11], [996, 304, 892], [752, 759, 860]]


@pytest.fixture
def track(tmp_path, capsys):
    def tracking(source, documents, *options):
        for name, document in documents.items():
            (tmp_path / f"{name}.json").write_text(json.dumps(document))
        files = [str(part) for name in documents for part in (f"--{name}", tmp_path / f"{name}.json")]
        root_command().main(["track", str(source), *files, *options], standalone_mode=False)
        return capsys.readouterr().out

    return tracking


def playfield(key, places):
    markers = [{"id": number, "x": x, "y": y} for number, (x, y) in places.items()]
    return {"name": "print", "playfield": {"width_cm": 80, "height_cm": 50}, key: markers}


@pytest.mark.parametrize(
    "markers", [(1, 3, 5, 16, 18, 20, 36, 38, 40), (1, 3, 5, 21, 25, 36, 38, 40), (1, 5, 36, 40)], ids=len
)
def test_the_covariance_fits_the_errors_in_a_real_photo(track, samples, markers):
    robots = [
        {"family": "apriltag", "number": number, "mount_z": 0} for number in GRID if number not in markers
    ]
    documents = {
        "playfield": playfield("april_tags", {n: GRID[n] for n in markers}),
        "robots": {"robots": robots},
    }
    tags = json.loads(track(samples / "photos/grid-on-screen.jpg", documents, "--json"))["tags"]
    sigmas_off = np.array(
        [
            np.hypot(*np.subtract((tag["world"]["x"], tag["world"]["y"]), GRID[tag["tag"]["number"]]))
            / tag["sigma_cm"]
            for tag in tags
            if tag["robot"]
        ]
    )
    assert len(sigmas_off) == len(robots)
    assert (sigmas_off > 3).sum() <= 1 and np.median(sigmas_off) > 0.5


def test_a_hand_held_video_has_poses_in_every_frame(track, samples):
    places = {
        n: (4 * column, -4 * row) for row, numbers in enumerate(BOARD) for column, n in enumerate(numbers)
    }
    left_out = {number: places.pop(number) for number in (1000, 304)}
    documents = {
        "playfield": playfield("aruco_tags", places),
        "camera": {"name": "hand", "dictionaries": {"aruco": "aruco_original"}},
    }
    lines = track(samples / "videos/hand-held-boards.avi", documents, "--json").splitlines()
    frames = [{tag["tag"]["number"]: tag["world"] for tag in json.loads(line)["tags"]} for line in lines]
    assert len(frames) == 10
    video = samples / "videos/hand-held-boards.avi"
    assert re.search(r"304 .* 10/10 +10/10", track(video, documents))
    assert re.search(r"304 .* 10/10 +0/10", track(video, {"camera": documents["camera"]}))
    for number, place in left_out.items():
        seen = np.array([(frame[number]["x"], frame[number]["y"]) for frame in frames])
        assert np.abs(seen - place).max() < 0.06 and seen.std(axis=0).max() < 0.01
