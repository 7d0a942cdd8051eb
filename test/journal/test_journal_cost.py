"""Work is skipped only where it changes nothing, and nothing is kept of what has gone."""

import math
from itertools import combinations

import numpy as np
import pytest
from journal_bench import FRAME_S, START, Bench
from rclpy.serialization import serialize_message

from aprilcam.journal import encounters, field_watch
from aprilcam.journal.database import Database
from aprilcam.journal.pacing import Pacing
from aprilcam.journal.recorder import Recorder
from aprilcam.journal.robot_watch import RobotWatch
from aprilcam.journal.roster import MAX_GONE_ROBOTS
from aprilcam.journal.state_frames import StateFrame
from aprilcam.model.robot_states import RobotStates
from aprilcam.ros.nodes.journal.state_reader import StateReader
from aprilcam.ros.packed import pack_states, unpack_states
from aprilcam.sim.scripts import circling

COURSE = {
    "pond": {"type": "circle", "center_x": -30, "center_y": 10, "radius_cm": 8},
    "goal": {"type": "marker", "x": 30, "y": 25},
    "line": {"type": "gate", "points": [(10, -40), (10, 0)]},
    "route": {"type": "path", "points": [(0, 20), (20, 20), (40, 0)]},
}


def wander(folder, seed):
    """Robots that drive, rest, meet, are hidden, and are now and then told to move."""
    folder.mkdir()
    bench, rng = Bench(folder), np.random.default_rng(seed)
    names = [f"r{number}" for number in range(6)]
    places, velocities = rng.uniform(-45, 45, (6, 2)), np.zeros((6, 2))
    hidden, told = np.zeros(6), np.zeros(6)
    for frame in range(1200):
        if frame == 100:
            bench.draw(**COURSE)
        for robot in np.flatnonzero(rng.random(6) < 0.02):
            velocities[robot] = (rng.normal(0, 15, 2) - places[robot] / 2) * (rng.random() < 0.7)
            hidden[robot] = frame + rng.choice([0, 3, 30, 120], p=[0.7, 0.1, 0.1, 0.1])
            told[robot] = frame + 40 * (rng.random() < 0.2)
        places += velocities * FRAME_S
        for robot in np.flatnonzero(told > frame):
            bench.recorder.hear_velocity(names[robot], bench.now, 10.0, 0.0, 0.0)
        seen = np.flatnonzero(hidden <= frame)
        table = np.column_stack([places, np.full(6, 0.5), velocities, np.zeros(6)])[seen]
        bench.recorder.see(
            "table-1", StateFrame(bench.now, [names[n] for n in seen], table, [], False), bench.now
        )
        bench.now += FRAME_S
        if frame % 3 == 2:
            bench.recorder.follow()
    bench.recorder.close()
    events = sorted(bench.events(), key=lambda event: (event.timestamp, event.type, event.payload["label"]))
    drives = [event.payload["drive_id"] for event in events if event.type == "drive_ended"]
    return (
        [(each.timestamp, {k: v for k, v in each.payload.items() if "drive_id" not in k}) for each in events],
        np.array([row for each in drives for row in bench.answers.get_drive_track(each).rows], float),
        [bench.answers.get_drive_graph(each).nodes for each in drives],
    )


@pytest.mark.parametrize("seed", range(3))
def test_skipping_settled_robots_changes_no_event_and_no_drive(tmp_path, monkeypatch, seed):
    events, rows, nodes = wander(tmp_path / "skipping", seed)
    monkeypatch.setattr(RobotWatch, "leeway_cm", lambda *_: 0.0)
    monkeypatch.setattr(field_watch, "MAX_BATCH_FRAMES", 1)
    all_events, all_rows, all_nodes = wander(tmp_path / "following", seed)
    assert len(events) > 60 and events == all_events and nodes == all_nodes
    np.testing.assert_allclose(rows, all_rows, rtol=0, atol=2e-4)


def test_robots_that_just_drive_on_are_seldom_followed(tmp_path, monkeypatch):
    bench, calls, seen = Bench(tmp_path), [], RobotWatch.seen
    robots = {f"r{number}": circling((40 * number, 0), 8, 20) for number in range(5)}
    bench.run(math.tau * 0.4, **robots)
    monkeypatch.setattr(RobotWatch, "seen", lambda *arguments: calls.append(seen(*arguments)))
    bench.run(10, **robots)
    assert len(calls) < 0.1 * 5 * 300
    assert bench.answers.get_drive_graph("r3").distance_cm == pytest.approx(
        20 * 12.35, abs=1
    )  # from when it appeared


@pytest.mark.parametrize("seed", range(5))
def test_the_grid_finds_every_pair_that_overlaps(seed):
    rng = np.random.default_rng(seed)
    discs = [(n, complex(*rng.uniform(-100, 100, 2)), rng.uniform(1, 12)) for n in range(120)]
    pairs = [(a[0], b[0]) for a, b in combinations(discs, 2) if abs(a[1] - b[1]) < a[2] + b[2]]
    assert sorted(encounters._overlapping(discs)) == pairs


def test_ids_that_come_and_go_leave_nothing_that_a_frame_touches(tmp_path):
    bench, staying = Bench(tmp_path), {f"r{number}": (30 * number, 0) for number in range(5)}
    for wave in range(3):
        bench.run(0.2, **staying, **{f"id{wave}_{n}": (30 * n, 50) for n in range(MAX_GONE_ROBOTS // 2)})
    bench.run(9, **staying)
    field = bench.recorder.fields["table-1"]
    assert field.roster.names == list(staying) and len(field.robots) == 5 + MAX_GONE_ROBOTS
    bench.run(0.2, **staying, id2_0=(0, 50))
    assert bench.recorder.events.latest(1)[0].payload["label"] == "id2_0 came into view"
    bench.run(4, **staying)
    bench.now += 600
    bench.run(0.1, **staying)
    assert list(field.robots) == list(staying)


def states_of(rng, names, markers):
    count = len(names)
    rows = [rng.normal(0, 30, shape) for shape in ((count, 2), count, (count, 2), count)]
    return RobotStates(
        START + rng.random(), names, *rows, np.ones((count, 3, 3)), np.ones((count, 2)), markers
    )


@pytest.mark.parametrize("names", [[], ["a"], ["ab", "rövér", "apriltag_12"]])
@pytest.mark.parametrize("playfield", ["t", "table", "table-123"])
def test_states_read_from_bytes_are_those_that_ros_reads(names, playfield):
    reader, rng = StateReader(), np.random.default_rng(0)
    views = [(names, ["aruco_1"]), (names, ["aruco_2"]), ([name.upper() for name in names], [])]
    for names, markers in views * 2:
        message = pack_states(playfield, states_of(rng, names, markers), "map")
        (name, frame), true = reader.read(serialize_message(message)), StateFrame.of(unpack_states(message))
        assert name == playfield and frame._replace(table=0) == true._replace(table=0)
        assert np.array_equal(frame.table, true.table)
    assert len(reader.layouts) == 3
    if names:
        message.positions[0] = math.nan
        with pytest.raises(ValueError, match="finite"):
            reader.read(serialize_message(message))


@pytest.mark.parametrize("fps", [5, 15, 30, 50, 120])
def test_the_journal_wakes_between_frames_and_within_its_delay(fps):
    pacing, now = Pacing(), 1.013
    for _ in range(20):
        pacing.arrivals.extend(frame / fps for frame in range(int(now * fps) - 7, int(now * fps) + 1))
        pause = pacing.pause_s(now + 0.001)
        now += 0.001 + pause
        assert 0.025 < pause < 0.105
    assert fps < 10 or now % (1 / fps) == pytest.approx(0.002, abs=1e-6)


def test_ages_follow_a_simulated_clock(tmp_path):
    bench, simulated = Bench(tmp_path), [0.0]
    recorder = Recorder(Database(tmp_path / "other"), lambda: bench.now, lambda: simulated[0])
    for frame in range(10):
        recorder.see("table-1", StateFrame(100 + frame / 30, ["r"], np.zeros((1, 6)), [], False), bench.now)
    recorder.follow()
    bench.now, simulated[0] = bench.now + 60, 100.5
    [robot] = recorder.fields["table-1"].situations(recorder.pose_time("table-1"))
    assert (robot.age_s, robot.motion) == (pytest.approx(0.2), "resting")
