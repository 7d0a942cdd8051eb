"""Tags of other dictionaries: named, found by themselves, or else explained."""

import json

import cv2
import numpy as np
import pytest

from aprilcam.cameras.frames import Frame, Picture
from aprilcam.cameras.tag_reader import TagReader
from aprilcam.cli.main import root_command
from aprilcam.errors import InvalidArgument, MalformedDocument, NotCalibrated
from aprilcam.model.artwork import tag_cells
from aprilcam.model.documents import CameraDocument, Playfield
from aprilcam.model.tags import TagId
from harness import eventually

PLACES = {1: (-50, 30), 2: (0, 32), 3: (50, 30), 4: (50, -30), 5: (-10, -31), 6: (-50, -30)}
ROBOT = 20, (15, 10)


def table(folder, dictionary, mirrored=False, first=0, **more):
    """A view from straight above at 8 pixels a centimetre, and its playfield."""
    picture = np.full((720, 1000), 225, np.uint8)
    for number, (x, y) in [*PLACES.items(), ROBOT]:
        cells = tag_cells("aruco", first + number, dictionary)
        tag = np.kron(cells, np.ones((6, 6), np.uint8)) * 200 + 25
        left, top = 500 + 8 * x - len(tag) // 2, 360 - 8 * y - len(tag) // 2
        picture[top : top + len(tag), left : left + len(tag)] = tag
    cv2.imwrite(
        str(folder / "table.png"), cv2.GaussianBlur(picture[:, :: -1 if mirrored else 1], (0, 0), 0.8)
    )
    markers = [{"id": first + number, "x": x, "y": y} for number, (x, y) in PLACES.items()]
    playfield = {"name": "t", "playfield": {"width_cm": 100, "height_cm": 60}, "aruco_tags": markers, **more}
    (folder / "t.json").write_text(json.dumps(playfield))
    return folder / "table.png", "--playfield", folder / "t.json"


@pytest.fixture
def run(capsys):
    def command(*arguments):
        root_command().main(list(map(str, arguments)), standalone_mode=False)
        return capsys.readouterr()

    return command


def robot_in(output):
    (tag,) = [tag for tag in json.loads(output.out)["tags"] if tag["tag"]["number"] == ROBOT[0]]
    return tag["world"]["x"], tag["world"]["y"]


@pytest.mark.parametrize(
    ("dictionary", "mirrored", "given"),
    [
        ("6x6_50", False, "DICT_6X6_50"),
        ("6x6_50", False, "auto"),
        ("5x5_50:inverted", False, "auto"),
        ("4x4_50", True, "4x4_50:mirrored"),
        ("4x4_50", True, "auto"),
        ("aruco_original", True, "auto"),
    ],
)
def test_track_places_a_robot_among_any_markers(tmp_path, run, dictionary, mirrored, given):
    output = run("track", *table(tmp_path, dictionary, mirrored), "--dictionary", given, "--json")
    assert robot_in(output) == pytest.approx(ROBOT[1], abs=0.05)
    if given == "auto":
        assert f"7 tags of {dictionary}{':mirrored' * mirrored}: " in output.err


def test_a_playfield_carries_its_dictionaries_and_a_camera_file_needs_no_name(tmp_path, run):
    assert robot_in(run("track", *table(tmp_path, "7x7_50", dictionaries=["DICT_7X7_50"]), "--json"))
    (tmp_path / "camera.yaml").write_text("dictionaries: {aruco: 7x7_50}")
    assert robot_in(run("track", *table(tmp_path, "7x7_50"), "--camera", tmp_path / "camera.yaml", "--json"))


@pytest.mark.parametrize(
    ("dictionary", "more", "advice"),
    [
        ("6x6_50", {}, "7 tags of 6x6_50: pass `--dictionary 6x6_50`"),
        ("4x4_50", {"mirrored": True}, "tags of 4x4_50:mirrored"),
        ("4x4_100", {"first": 60}, "--dictionary 4x4_100"),
        ("aruco_original", {"mirrored": True, "dictionaries": "aruco_original"}, "aruco_original:mirrored"),
    ],
)
def test_markers_of_another_kind_are_named_as_such(tmp_path, run, dictionary, more, advice):
    with pytest.raises(NotCalibrated, match=advice) as refusal:
        run("track", *table(tmp_path, dictionary, **more))
    assert "uncover" not in str(refusal.value)


def test_an_id_that_the_dictionary_cannot_hold_is_named_with_nothing_in_view(tmp_path, run):
    picture, *playfield = table(tmp_path, "4x4_100", first=60)
    cv2.imwrite(str(picture), np.full((200, 200), 200, np.uint8))
    with pytest.raises(NotCalibrated, match="4x4_50 has ids 0 to 49, so it cannot hold aruco 61"):
        run("track", picture, *playfield)


def test_detect_says_what_is_in_view_and_that_the_original_markers_are_ambiguous(tmp_path, run):
    picture = table(tmp_path, "aruco_original")[0]
    assert "no tags found; in view but not read, 7 tags of aruco_original" in run("detect", picture).err
    output = run("detect", picture, "--dictionary", "auto", "--json")
    assert json.loads(output.out)["dictionaries"] == {"aruco": "aruco_original"}
    assert "reads as another valid id" in output.err


def test_two_dictionaries_of_one_family_are_read_together(samples, run):
    names = ("--dictionary", "aruco_original", "--dictionary", "4x4_50")
    lines = run("track", samples / "videos/hand-held-boards.avi", *names, "--json").out.splitlines()
    assert max(len(json.loads(line)["tags"]) for line in lines) == 19


def test_what_is_printed_is_read_back_at_its_size(tmp_path, run):
    for name in ("tagStandard41h12", "DICT_6X6_50:inverted"):
        run("tags", "generate", "3", "--dictionary", name, "--size-cm", 4, "-o", tmp_path / "tag.png")
        (tag,) = json.loads(run("detect", tmp_path / "tag.png", "--dictionary", name, "--json").out)["tags"]
        left, right = (corner["x"] for corner in tag["pixel_corners"][:2])
        page_px = cv2.imread(str(tmp_path / "tag.png")).shape[1]
        assert (tag["tag"]["number"], (right - left) / page_px * 21) == (3, pytest.approx(4, abs=0.02))
    run(
        "playfield", "new", "t", "--width-cm", 90, "--height-cm", 60, "--dictionary", "6x6_50", "-o", tmp_path
    )
    assert Playfield.load(tmp_path / "t.json").dictionaries == {"aruco": "6x6_50"}


@pytest.mark.parametrize(
    ("dictionary", "robot", "searches"),
    [("4x4_50", ROBOT[0], []), ("4x4_50", 30, [0, 30, 120, 390]), ("6x6_50", 30, list(range(0, 600, 10)))],
    ids=["a robot that has left", "one that never came", "markers of another kind"],
)
def test_searches_for_other_tags_are_rare_once_the_playfield_is_read(tmp_path, dictionary, robot, searches):
    photo, _, document = table(tmp_path, dictionary)
    playfield = Playfield.load(document)
    reader = TagReader([], CameraDocument(name="c"), playfield, [TagId("aruco", robot)])
    gray, due = cv2.imread(str(photo), cv2.IMREAD_GRAYSCALE), []
    for second in range(0, 600, 10):
        reader.read(Frame(second, Picture(lambda: gray, lambda: gray)))
        due += [second] * reader.search_is_due(second)
        gray[250:310, 590:650] = 225
    assert due == searches


def test_bad_names_are_refused(tmp_path, run):
    with pytest.raises(InvalidArgument, match=r"no tag dictionary '6x7'.*6x6_50"):
        run("detect", "any.png", "--dictionary", "6x7")
    with pytest.raises(InvalidArgument, match="to print them, name a dictionary"):
        run("tags", "generate", "3", "--dictionary", "auto", "-o", tmp_path / "tag.png")
    with pytest.raises(MalformedDocument, match="dictionaries"):
        run("track", *table(tmp_path, "6x6_50", dictionaries={"aruco": "6x7"}))


def test_a_daemon_says_what_it_does_not_read_and_then_takes_the_name(tmp_path, sandbox):
    source = ("--source", *table(tmp_path, "6x6_50"), "--no-web")
    client = sandbox.start(*source).client
    camera = eventually(
        lambda: next(one for one in client.list_cameras()).tag_advice and client.list_cameras()[0]
    )
    assert "7 tags of 6x6_50" in camera.calibration_detail
    assert "7 tags of 6x6_50" in client.calibrate("field-cam").reason
    (finding,) = client.doctor().findings
    assert finding.code == "other_dictionary" and "--dictionary 6x6_50" in finding.fix

    sandbox.stop()
    sandbox.start(*source, "--dictionary", "DICT_6X6_50")
    world = eventually(lambda: (tag := client.get_tag("field-cam", "aruco", ROBOT[0])) and tag.world)
    assert (world.x, world.y) == pytest.approx(ROBOT[1], abs=0.05)
