import re

import pytest

from aprilcam.errors import MalformedDocument
from aprilcam.model.documents import CameraDocument, Playfield, Robots

TAG = {"family": "apriltag", "number": 7}
TABLE = {"name": "table", "playfield": {"width_cm": 9, "height_cm": 9}}


@pytest.mark.parametrize(
    ("kind", "data", "meant"),
    [
        *((Robots, {"robots": [TAG | {key: 1}]}, "mount_z") for key in ("height_cm", "z", "tagHeight")),
        *((Robots, {"robots": [TAG | {key: 1}]}, "mount_yaw_rad") for key in ("yaw", "Rotation deg")),
        *((Robots, {"robots": [TAG | {key: 1}]}, "size_cm") for key in ("tag_size", "marker_size_mm")),
        (Robots, {"robots": [TAG], "mount_z": 5}, "robots[].mount_z"),
        (CameraDocument, {"name": "cam", "height_cm": 127}, "camera_position.height_cm"),
        (CameraDocument, {"name": "cam", "camera_height_cm": 127}, "camera_position.height_cm"),
        (CameraDocument, {"name": "cam", "exposure": 25, "settings": {"gain": 0}}, "settings.exposure"),
        (CameraDocument, {"name": "cam", "camera_position": {"z": 127}}, "height_cm"),
        (CameraDocument, {"name": "cam", "camera_position": {"lens": "a.yaml"}}, "lens"),
        (Playfield, TABLE | {"tag_size": 4}, "playfield.marker_size_mm"),
    ],
)
def test_a_key_that_was_meant_as_ours_is_refused_unless_it_was_stored(kind, data, meant):
    with pytest.raises(MalformedDocument, match=re.escape(f"did you mean {meant!r}")):
        kind.parse(data)
    assert kind.model_validate(data).as_data() == kind.parse(data, stored=True).as_data() == data


def test_other_unused_keys_are_kept_and_named_once(caplog):
    data = {"robots": [TAG | {"number": n, "height_cm": 12, "mount_z": 9, "owner": "Ada"} for n in range(3)]}
    assert [Robots.parse(data, "fleet.json").as_data() for _ in range(2)] == [data, data]
    assert caplog.messages == ["fleet.json: these keys are kept, but not used: height_cm, owner"]


@pytest.mark.parametrize("number", ["1,57", "-0,05", "11,8"])
@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("flow.yaml", "robots:\n- {family: aruco, number: 7, mount_x: N}"),
        ("middle.yaml", "robots:\n- {mount_x: N, family: aruco, number: 7}"),
        ("block.yaml", "robots:\n- family: aruco\n  number: 7\n  mount_x: N"),
        ("typed.json", '{"robots": [{"family": "aruco", "number": 7, "mount_x": N}]}'),
    ],
)
def test_a_decimal_comma_is_named(tmp_path, name, text, number):
    (tmp_path / name).write_text(text.replace("N", number))
    with pytest.raises(MalformedDocument, match=f"{number} has a decimal comma"):
        Robots.load(tmp_path / name)
