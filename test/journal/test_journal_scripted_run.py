import json
from pathlib import Path
from types import SimpleNamespace

import av
import numpy as np
import pytest
from journal_bench import START, Bench

from aprilcam.journal.clip_files import list_clips, sidecar
from aprilcam.model.documents.camera import CameraPosition
from aprilcam.model.frame_ring import RingFrame
from aprilcam.poses import CameraPoses, PlayfieldPoses
from aprilcam.sim.render import Renderer
from aprilcam.sim.truth import true_detections
from support import journal_script as script

FILM = script.camera((320, 200))


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """Noisy corners through the real calibration and motion filter."""
    world, camera, rng = script.world(), script.camera(), np.random.default_rng(1)
    bench = Bench(
        tmp_path_factory.mktemp("run"), world.playfield, world.robots_document().as_data()["robots"]
    )
    bench.draw(route={"type": "path", "points": script.PATH}, ford={"type": "circle", **script.CIRCLE})
    recorder, film = bench.recorder, Renderer(world, FILM)
    poses, fused = CameraPoses(clock=lambda: bench.now), PlayfieldPoses()
    poses.configure(world.playfield, world.robots_document(), CameraPosition(height_cm=127), None)
    written_at = {}
    for frame in range(-2 * script.FPS, script.SECONDS * script.FPS):
        time_s = frame / script.FPS
        bench.now = START + time_s
        world.advance_to(max(0, time_s))
        for robot, speed in script.commands(time_s).items():
            recorder.hear_velocity(robot, bench.now, speed, 0.0, 0.0)
        placed = poses.update(true_detections(world, camera, 0.05, rng), bench.now, (1280, 800))
        for each in fused.update("field-cam", placed):
            recorder.see("table-1", each.states, bench.now)
        if frame >= 0:
            bench.ring.add(RingFrame(bench.now, bench.now, film.jpeg()))
        written_at |= {event.seq: time_s for event in recorder.flush()}
    return SimpleNamespace(bench=bench, written_at=written_at, clip=bench.export_clip(30))


def test_the_events_are_exactly_the_true_ones_and_on_time(run):
    for truth, error, seq in script.errors_in_frames(run.bench.events(), START):
        assert abs(error) <= 2.01, truth
        assert run.written_at[seq] <= truth.time_s + truth.debounce_s + 3.01 / script.FPS, truth


def test_the_stalled_drive_has_low_coupling_and_says_so(run):
    graph = run.bench.answers.get_drive_graph("apriltag_3")
    assert graph.coupling == pytest.approx(0.25, abs=0.08)
    assert "stalled" in graph.why_line and "coupling is low" in graph.why_line
    assert graph.climax.kind == "stall" and graph.match_rate <= 0.5
    [edge] = [edge for edge in graph.edges if edge.relation == "contradicted_by"]
    assert edge.target == graph.climax.id


def test_the_completed_path_confirms_its_cues(run):
    graph = run.bench.answers.get_drive_graph("apriltag_2")
    assert graph.coupling > 0.75 and graph.match_rate == 1 and graph.climax.kind == "path_completed"
    assert graph.distance_cm == pytest.approx(60, abs=2)
    assert {node.kind for node in graph.nodes if node.confirmed} == {
        "command",
        "path",
        "predicted_zone_entry",
    }


def test_a_drive_without_commands_has_no_coupling(run):
    graph = run.bench.answers.get_drive_graph("apriltag_8")
    assert graph.coupling is None and graph.climax.kind == "near_miss"


@pytest.mark.parametrize(
    ("query", "kind", "second"),
    [
        ("robot 7 near miss", "near_miss", 5.0),
        ("Robot #8 almost crashed", "near_miss", 5.0),
        ("robot 7", "near_miss", 5.0),
        ("who got stuck?", "stall", 2.5),
        ("when was tag 9 covered", "tag_lost", 2.0),
        ("entering the green pad", "zone_entered", 5.3),
    ],
)
def test_search_finds_the_clip_and_the_second_first(run, query, kind, second):
    first = run.bench.answers.search_clips(query).hits[0]
    assert (first.clip, first.kind) == (run.clip.path, kind)
    assert first.t_s == pytest.approx(second, abs=0.1)


def test_the_clip_shows_the_moment_that_its_chapter_names(run):
    with av.open(run.clip.path) as video:
        stream = video.streams.video[0]
        assert (stream.codec.name, stream.format.name) == ("h264", "yuv420p")
        frames = [(frame.time, frame.to_ndarray(format="bgr24")) for frame in video.decode(stream)]
    assert len(frames) == run.clip.frames == 240 and run.clip.duration_s == pytest.approx(8, abs=0.01)
    world = script.world()
    world.advance_to(5.0)
    truth = Renderer(world, FILM).image().astype(int)
    errors = [np.abs(picture - truth).mean() for _, picture in frames]
    assert frames[np.argmin(errors)][0] == pytest.approx(5.0, abs=0.01) and min(errors) < 5
    content = Path(run.clip.path).read_bytes()
    assert content.index(b"moov") < content.index(b"mdat")


def test_the_sidecars_hold_the_drives_commands_and_poses(run):
    [chapters] = list_clips(run.bench.clips)
    assert {drive["robot"] for drive in chapters["drives"]} == {f"apriltag_{n}" for n in (2, 3, 7, 8)}
    buttons, poses = (json.loads(sidecar(Path(run.clip.path), k).read_text()) for k in ("buttons", "poses"))
    pushing = [each["t_s"] for each in buttons["inputs"] if each["forward_cm_s"] == 15]
    assert (pushing[0], pushing[-1]) == pytest.approx((1.5, 5.47), abs=0.01)
    [at_five] = [frame["robots"] for frame in poses["frames"] if frame["t_s"] == 5]
    assert at_five["apriltag_7"][:2] == pytest.approx([20, -15], abs=0.3)
