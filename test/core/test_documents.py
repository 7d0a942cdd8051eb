import codecs
import json
import resource
import subprocess
import sys

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from aprilcam.errors import MalformedDocument
from aprilcam.model.documents import CameraDocument, Playfield, Robots
from aprilcam.model.tags import TagId

TABLE = {
    "name": "table-1",
    "note": "café ☕",
    "playfield": {"width_cm": 120, "height_cm": 80, "marker_size_mm": 46},
    "april_tags": [{"slug": "centre", "id": 1, "x": 0, "y": 0}],
    "aruco_tags": [
        {"id": 1, "x": -60, "y": 40, "size_mm": 40, "policy": "helpful"},
        {"id": 10, "x": 6, "y": 4},
    ],
    "dots": [],
}
TEXT = json.dumps(TABLE, indent=1, ensure_ascii=False)
YAML = yaml.safe_dump(TABLE, allow_unicode=True)
JSON_VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=8),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=8), inner, max_size=3),
    max_leaves=8,
)


@pytest.mark.parametrize("name", ["main-playfield.json", "field-wood.json"])
def test_real_playfields_come_back_unchanged(samples, name):
    path = samples / "documents" / name
    assert Playfield.load(path).as_data() == json.loads(path.read_bytes())


@pytest.mark.parametrize(
    ("name", "looks_like"),
    [("frc_layout_2025_schema.json", "FRC"), ("apriltag_ros2_tags_36h11.yaml", "ROS param")],
)
def test_other_kinds_of_file_are_recognised(samples, name, looks_like):
    with pytest.raises(MalformedDocument, match=looks_like):
        Playfield.load(samples / "documents" / name)


def test_markers_take_the_playfields_defaults():
    markers = Playfield.parse(TABLE).markers
    assert [(marker.size_cm, marker.required) for marker in markers.values()] == [
        (4.6, False), (4.0, False), (4.6, True)
    ]  # fmt: skip
    assert markers[TagId("apriltag", 1)].x != markers[TagId("aruco", 1)].x


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("bom.json", codecs.BOM_UTF8 + TEXT.encode()),
        ("notepad.JSON", TEXT.replace("\n", "\r\n").encode("utf-16")),
        ("quoted.json", TEXT.replace("120", '"120"').replace(": 10", ': "10"').encode()),
        ("case.json", TEXT.replace("width_cm", "Width_CM").replace("helpful", "Helpful").encode()),
        ("é t é.yaml", codecs.BOM_UTF8 + YAML.replace("\n", "\r\n").encode()),
        ("padded.yml", YAML.replace("id: 10", "id: 010").encode()),
        ("bare.yaml", YAML.replace("dots: []", "dots:").encode()),
    ],
)
def test_files_as_people_save_them(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    assert Playfield.load(tmp_path / name).as_data() == TABLE


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (TEXT.replace("width_cm", "widht_cm"), "'widht_cm'; did you mean 'width_cm'"),
        (TEXT.replace("width_cm", "width_mm"), "'width_mm'; did you mean 'width_cm'"),
        (TEXT.replace("aruco_tags", "aruco_tag"), "did you mean 'aruco_tags'"),
        (TEXT.replace("-60", '"-60,5"'), r"aruco_tags\[0\].x: -60,5 has a decimal comma"),
        (TEXT.replace("120", "NaN"), "width_cm"),
        (TEXT.replace("120", "true"), "not true or false"),
        (TEXT.replace('"id": 10', '"id": 1'), "id 1 is listed twice"),
        (TEXT.replace('"note"', '"name"'), "'name' is given twice"),
        (TEXT.replace("table-1", "tablé 1"), "name: 'tablé 1' cannot be part of a ROS topic"),
        ("// my table\n" + TEXT, "line 1, '// my table', is not valid JSON"),
        (json.dumps(TABLE)[:-1] + ", oops}", "oops}', is not valid JSON"),
        (json.dumps(TABLE | {"note": "\ud83d"}), "half of a character"),
        ("", "it is empty"),
        ("[]", "object with keys"),
    ],
)
def test_mistakes_are_named_in_one_line(tmp_path, content, cause):
    (tmp_path / "table.json").write_text(content)
    with pytest.raises(MalformedDocument, match=cause) as refusal:
        Playfield.load(tmp_path / "table.json")
    assert "\n" not in str(refusal.value)


@pytest.mark.parametrize("value", ["!!bool table", "!!int [1]", "!!map [1]", "!!float ''"])
def test_a_yaml_tag_that_does_not_fit_its_value_is_refused(tmp_path, value):
    (tmp_path / "table.yaml").write_text(f"name: {value}")
    with pytest.raises(MalformedDocument, match="!!tag"):
        Playfield.load(tmp_path / "table.yaml")


def test_an_unknown_setting_is_refused():
    with pytest.raises(MalformedDocument, match=r"settings\.shutter"):
        CameraDocument.parse({"name": "cam", "settings": {"shutter": 3}})


@pytest.mark.parametrize(
    ("names", "cause"), [(("a-b", "a_b"), "share one topic"), (("apriltag_9", "b"), "belongs to another tag")]
)
def test_robot_names_that_would_collide_are_refused(names, cause):
    with pytest.raises(MalformedDocument, match=cause):
        Robots.parse({"robots": [{"name": n, "family": "aruco", "number": i} for i, n in enumerate(names)]})


@given(JSON_VALUES, st.sampled_from([*TABLE, "something else"]))
def test_any_value_is_kept_or_refused_cleanly(value, key):
    try:
        data = Playfield.parse({**TABLE, key: value}).as_data()
    except MalformedDocument:
        assert key != "note" or "NaN" in json.dumps(value) or "Infinity" in json.dumps(value)
    else:
        assert Playfield.parse(json.loads(json.dumps(data))).as_data() == data
        assert key not in ("note", "something else") or data[key] == value


BOMB = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n},' * 9}]\n" for n in range(12))


@pytest.mark.parametrize(
    ("name", "content", "limit"),
    [
        ("big.json", " " * 3_000_000, "larger than 2 MB"),
        ("deep.json", "[" * 500_000, "nested more than 32"),
        ("deep.yaml", "- " * 500_000, "nested more than 32"),
        ("aliases.yaml", BOMB, "more than 100,000 values"),
        ("many.json", json.dumps({**TABLE, "dots": [{"x": 0, "y": 0}] * 2001}), "at most 2000"),
    ],
    ids=lambda value: value[:12],
)
def test_input_past_a_limit_is_refused_under_memory_and_cpu_caps(tmp_path, name, content, limit):
    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (400 << 20,) * 2)
        resource.setrlimit(resource.RLIMIT_CPU, (3, 3))

    (tmp_path / name).write_text(content)
    program = "import sys; from aprilcam.model.documents import Playfield; Playfield.load(sys.argv[1])"
    run = subprocess.run(
        [sys.executable, "-c", program, tmp_path / name], preexec_fn=cap, capture_output=True
    )
    assert limit in run.stderr.decode().splitlines()[-1]
