import csv
import io
import json

import cv2
import numpy as np
import pytest

from aprilcam.cli.main import root_command
from aprilcam.errors import InvalidArgument, MalformedDocument, NotCalibrated, UnreadableSource
from aprilcam.geometry.lens_files import save_lens
from aprilcam.model.spreadsheet import as_text
from aprilcam.sim.imaging import Imaging
from aprilcam.sim.render import Renderer
from aprilcam.sim.scene import DEFAULT_CAMERA, default_world
from poses.pose_rig import lens_of


@pytest.fixture
def run(capsys):
    def running(name, *arguments):
        status = root_command().main([*name.split(), *map(str, arguments)], standalone_mode=False)
        return status, *capsys.readouterr()

    return running


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    folder, world, truth = tmp_path_factory.mktemp("a recording é"), default_world(), []
    renderer = Renderer(world, DEFAULT_CAMERA, Imaging(colour=False))
    (folder / "frames").mkdir()
    for index in range(12):
        world.advance_to(1 + index / 15)
        (folder / "frames" / f"frame{index}.jpg").write_bytes(renderer.jpeg())
        truth.append(world.states())
    (folder / "field.json").write_text(json.dumps(world.playfield.as_data()))
    (folder / "robots.json").write_text(json.dumps(world.robots_document().as_data()))
    options = "--playfield", folder / "field.json", "--robots", folder / "robots.json", "--fps", 15
    return (folder / "frames", *options), truth


@pytest.mark.parametrize("height", [("--camera-height-cm", 127), ()], ids=["height", "sizes"])
def test_track_reports_every_frame_from_the_first(run, recording, height):
    arguments, truth = recording
    frames = [json.loads(line) for line in run("track", *arguments, *height, "--json")[1].splitlines()]
    assert [(it["frame_index"], it["timestamp"]) for it in frames] == [
        (index, pytest.approx(index / 15, abs=1e-6)) for index in range(12)
    ]
    for frame, states in zip(frames, truth, strict=True):
        robots = {tag["robot"]: tag for tag in frame["tags"] if tag["robot"]}
        assert robots.keys() == states.keys()
        for name, tag in robots.items():
            assert (tag["world"]["x"], tag["world"]["y"]) == pytest.approx(states[name][:2], abs=0.2)


@pytest.mark.parametrize("given", ["--lens", "a camera's lens", "a camera's height"])
def test_track_locates_the_camera_from_a_lens_file_or_a_camera_document(run, recording, tmp_path, given):
    arguments, truth = recording
    robots = default_world().robots_document().as_data()
    for mount in robots["robots"]:
        mount.pop("size_cm", None)
    (tmp_path / "robots.json").write_text(json.dumps(robots))
    save_lens(lens_of(DEFAULT_CAMERA), tmp_path / "lens.yaml", "field-cam")
    known = {"lens": "lens.yaml"} if "lens" in given else {"camera_position": {"height_cm": 127}}
    (tmp_path / "camera.json").write_text(json.dumps({"name": "field-cam", **known}))

    def last_seven(*more):
        output = run("track", *arguments, "--robots", tmp_path / "robots.json", *more, "--json")[1]
        return next(
            tag for tag in json.loads(output.splitlines()[-1])["tags"] if tag["robot"] == "apriltag_7"
        )

    assert not last_seven()["mount_z_applied"]
    tag = last_seven(
        *(given, tmp_path / "lens.yaml") if given == "--lens" else ("--camera", tmp_path / "camera.json")
    )
    assert tag["mount_z_applied"]
    assert tuple(tag["world"].values()) == pytest.approx(truth[-1]["apriltag_7"][:2], abs=0.1)


def test_detect_keeps_to_a_camera_documents_ids(run, recording, tmp_path):
    (tmp_path / "camera.json").write_text(json.dumps({"name": "field-cam", "allowed_ids": {"aruco": [1, 2]}}))
    output = run("detect", recording[0][0] / "frame0.jpg", "--camera", tmp_path / "camera.json", "--json")[1]
    assert [it["tag"]["number"] for it in json.loads(output)["tags"] if it["tag"]["family"] == "aruco"] == [
        1,
        2,
    ]


def test_track_writes_csv(run, recording):
    arguments, truth = recording
    rows = list(csv.DictReader(io.StringIO(run("track", *arguments, "--csv")[1])))
    sevens = [float(row["x_cm"]) for row in rows if row["robot"] == "apriltag_7"]
    assert sevens == pytest.approx([states["apriltag_7"].x for states in truth], abs=0.2)


@pytest.mark.parametrize("start", "=+-@\t\r")
def test_text_stays_text_in_a_spreadsheet(start):
    assert as_text(f"{start}1") == f"'{start}1" and as_text(f"a{start}1") == f"a{start}1"


def test_the_real_tables_centre_tag_is_at_the_origin_facing_south(run, samples):
    photo, playfield = samples / "photos/field-wood.jpg", samples / "documents/field-wood.json"
    frame = json.loads(run("track", photo, "--playfield", playfield, "--json")[1])
    (centre,) = [tag for tag in frame["tags"] if tag["tag"] == {"family": "apriltag", "number": 1}]
    assert np.hypot(centre["world"]["x"], centre["world"]["y"]) < 0.4
    assert centre["yaw_rad"] == pytest.approx(-np.pi / 2, abs=0.06)
    with pytest.raises(NotCalibrated, match="aruco 10, aruco 9"):
        run("track", photo, "--playfield", samples / "documents/main-playfield.json")


def test_without_a_playfield_there_are_only_pixels(run, recording):
    frame = json.loads(run("track", recording[0][0], "--json")[1].splitlines()[-1])
    assert len(frame["tags"]) > 9 and all(tag["world"] is None for tag in frame["tags"])
    assert "12/12" in run("track", recording[0][0])[1]


def test_detect_goes_on_past_a_missing_file_and_an_empty_picture(run, recording, tmp_path):
    cv2.imwrite(str(tmp_path / "blank.png"), np.full((200, 200), 128, np.uint8))
    files = tmp_path / "nothing.jpg", tmp_path / "blank.png", recording[0][0] / "frame0.jpg"
    status, output, errors = run("detect", *files, "--json")
    blank, full = map(json.loads, output.splitlines())
    assert blank == {"file": str(files[1]), "tags": []}
    assert {"family": "apriltag", "number": 7} in [tag["tag"] for tag in full["tags"]]
    assert status == 1
    missing, empty = errors.splitlines()
    assert "nothing.jpg" in missing and "blank.png: no tags" in empty


def test_track_refuses_bad_input_in_one_line(run, recording, tmp_path):
    (tmp_path / "field.json").write_text('{"name": "table-1"}')
    frames = recording[0][0]
    for error, arguments in (
        (UnreadableSource, [tmp_path / "nothing.mp4"]),
        (MalformedDocument, [frames, "--playfield", tmp_path / "field.json"]),
        (InvalidArgument, [frames, "--json", "--csv"]),
        (InvalidArgument, [frames, "--camera-height-cm", "nan"]),
    ):
        with pytest.raises(error, match=r"\A.*\Z"):
            run("track", *arguments)
