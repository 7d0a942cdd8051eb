"""What the field keeps of files, arguments and changes made by hand: the newest statement holds."""

import numpy as np
import pytest

from aprilcam.bringup.arguments import resolve_options
from aprilcam.bringup.parameters import as_arguments
from aprilcam.bringup.planning import make_plan
from aprilcam.errors import InvalidArgument
from aprilcam.field.field import Field
from aprilcam.model.documents.base import fingerprint
from aprilcam.model.options import FieldOptions
from aprilcam.model.storage import store
from aprilcam.sim.documents import default_playfield
from core.test_field import Rig
from harness import eventually
from poses.pose_rig import OVERHEAD, Tag, detect, marker_tags, survey

TABLE = default_playfield().as_data()


@pytest.fixture
def rig(tmp_path, monkeypatch):
    monkeypatch.setenv("APRILCAM_CONFIG_DIR", str(tmp_path / "config"))
    return Rig(tmp_path)


def fleet(**offsets):
    return {
        "robots": [{"family": "apriltag", "number": int(n[1:]), "mount_x": x} for n, x in offsets.items()]
    }


def offsets(rig):
    return {mount.number: mount.mount_x for mount in rig.field.snapshot().robots.robots}


def test_no_robots_file_takes_away_what_another_gave(rig):
    rig.write("robots.json", fleet(n7=0, n8=1))
    other = rig.write("given/other.json", fleet(n7=8, n9=2))
    rig.start()
    assert offsets(rig.start(robots=other)) == offsets(rig.start()) == {7: 8, 8: 1, 9: 2}
    rig.write("given/other.json", fleet(n9=3))
    assert offsets(rig.start()) == {7: 0, 8: 1, 9: 3}
    assert offsets(rig.start(robots=rig.write("given/third.json", fleet(n9=4))))[9] == 4
    assert offsets(rig.start(robots=other))[9] == 3
    other.unlink()
    assert offsets(rig.start()) == {7: 0, 8: 1, 9: 3} and not rig.field.snapshot().problems


def test_a_robots_name_in_a_newer_file_is_not_merged_with_an_older_robot(rig):
    for number in (7, 8, 7):
        rover = {"robots": [{"name": "rover", "family": "apriltag", "number": number}]}
        assert offsets(rig.start(robots=rig.write(f"given/{number}.json", rover))) == {number: 0}


def test_a_playfield_given_once_holds_and_its_edits_are_noticed(rig):
    def note():
        return rig.configs.get_playfield("table-1")["note"]

    rig.write("playfields/table.json", TABLE | {"note": "config"})
    given = rig.write("given/table.json", TABLE | {"note": "given"})
    rig.start(playfield=given).start()
    assert note() == "given"
    rig.write("given/table.json", TABLE | {"note": "edited"})
    rig.start()
    assert note() == "edited"
    rig.configs.set_playfield(TABLE | {"note": "pushed"})
    rig.start(playfield=given)
    assert note() == "pushed"


def test_what_0_1_0_stored_opens_with_keys_that_are_now_refused(rig):
    by_hand = fleet(n7=5, n9=2)
    by_hand["robots"][1] |= {"height_cm": 12, "radius": 4}
    origin = {"apriltag_7": fingerprint(fleet(n7=0)["robots"][0] | {"mount_x": 0.0}), "apriltag_9": "other"}
    store(rig.state / "mounts/robots.json", {"value": by_hand, "origin": origin})
    store(rig.state / "cameras/cam.json", {"value": {"name": "cam", "exposure": 25}, "origin": {}})
    rig.write("robots.json", fleet(n7=0))
    rig.start(playfield=rig.table, camera_height_cm=127).mounts.register_tag("apriltag", 8)
    assert offsets(rig) == {7: 5, 8: 0, 9: 2} and not rig.field.snapshot().problems
    assert rig.configs.get_camera_config("cam")["exposure"] == 25


def test_a_marker_cannot_be_mounted_by_any_route(rig):
    clash = "apriltag 1 cannot be both a marker of the playfield 'table-1' and a tag on"
    with pytest.raises(InvalidArgument, match=f"{clash} the robot 'rover'"):
        rig.start(playfield=rig.table).mounts.register_tag("apriltag", 1, name="rover")
    robots = rig.write("given/fleet.json", fleet(n1=0))
    with pytest.raises(InvalidArgument, match=clash):
        resolve_options(source=["sim"], playfield=rig.table, robots=robots)
    assert clash in rig.start(robots=robots).field.snapshot().problems[0] and offsets(rig) == {}

    rig.start().mounts.register_tag("apriltag", 7)
    seventh = TABLE | {"april_tags": [{"id": 7, "x": 0, "y": 0}]}
    with pytest.raises(InvalidArgument, match="apriltag 7 cannot be both"):
        rig.configs.set_playfield(seventh)
    rig.configs.set_playfield(seventh | {"name": "annex"})
    with pytest.raises(InvalidArgument, match="apriltag 7 cannot be both"):
        rig.configs.set_camera_config({"name": "cam", "playfield": "annex"})
    assert "apriltag 7" in rig.start(playfield=rig.write("table.json", seventh)).field.snapshot().problems[0]
    assert rig.configs.get_playfield("table-1") == TABLE


def height_in_force(rig, expected):
    def stated():
        calibration = rig.play(16).field.calibration("cam")
        return calibration and (calibration.located_place or calibration.given_place)

    eventually(lambda: (place := stated()) and place.height_cm == expected)
    rig.field.calibration_writer.flush()


def test_a_typed_height_outlasts_a_crash_but_not_a_new_start_with_another(rig):
    rig.write("cameras/cam.json", {"name": "cam", "camera_position": {"height_cm": 120}})
    given = {"playfield": rig.table, "camera_height_cm": 127}
    height_in_force(rig.start(**given, start_id="first"), 127)
    assert rig.calibrating.locate_camera("cam", 133, []).succeeded
    for options in ({}, given | {"start_id": "first"}):
        height_in_force(rig.start(**options).play(40), 133)
    height_in_force(rig.start(**given, start_id="second"), 127)


@pytest.mark.parametrize("heights", [[240, 255], "240,255"])
def test_each_camera_gets_its_own_height(rig, heights):
    sources = {"source": "topic:/a,topic:/b", "camera": "left,right"}
    options = resolve_options(**as_arguments(sources | {"camera_height_cm": heights}))
    (field,) = (process for process in make_plan(options).processes if process.name == "field")
    given = FieldOptions(cameras=options.cameras, camera_height_cm=field.parameters["camera_height_cm"])
    documents = Field(given, rig.state, rig.config).snapshot().camera_documents
    assert {name: each.camera_position.height_cm for name, each in documents.items()} == {
        "left": 240,
        "right": 255,
    }
    with pytest.raises(InvalidArgument, match="2 camera heights were given"):
        resolve_options(source=["topic:/a"], camera_height_cm=heights)
    with pytest.raises(InvalidArgument, match="decimal comma"):
        resolve_options(camera_height_cm="127,5")


def test_a_lifted_robot_is_announced_once(rig):
    rig.start(playfield=rig.write("nine.json", survey().as_data()), camera_height_cm=127).play(0)
    notices, rng = [], np.random.default_rng(0)
    rig.field.on_notice(lambda kind, payload: notices.append((kind, payload.get("robot"))))

    def show(z):
        for _ in range(12):
            rig.now += 1 / 30
            found = detect(OVERHEAD, [*marker_tags(), Tag(20, 10, z)], 0.03, rng)
            placed = rig.field.observe("cam", found, rig.now, (1280, 800)).placed
        return placed.placed

    eventually(lambda: show(12))
    for z in (12, 42, 40, 12):
        show(z)
    assert [robot for kind, robot in notices if kind == "robot_lifted"] == ["apriltag_7"]
