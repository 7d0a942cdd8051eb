from pathlib import Path

import pytest
from journal_bench import START, Bench
from test_journal_clips import film, noise

from aprilcam.errors import InvalidArgument
from aprilcam.journal.clip_files import list_clips
from aprilcam.journal.entries import Entry


def test_events_are_found_by_words_and_type_a_page_at_a_time(tmp_path):
    bench = Bench(tmp_path)
    for index in range(30):
        robot, kind = f"apriltag_{7 + index % 2}", ("stall", "tag_lost", "zone_left")[index % 3]
        bench.recorder.emit(Entry(kind, START + index, {"label": f"{robot} {kind}", "robot": robot}))
    bench.recorder.flush()
    first = bench.answers.find_events("robot 7", "stall,tag_lost", limit=6)
    second = bench.answers.find_events("robot 7", "stall,tag_lost", first.next_before, 6)
    wanted = [index for index in range(29, -1, -1) if index % 2 == 0 and index % 3 != 2]
    assert [event.timestamp - START for event in first.events + second.events] == wanted
    assert second.next_before is None
    assert {event.type for event in bench.answers.find_events('"stuck*').events} == {"stall"}
    assert len(bench.answers.find_events().events) == 31


def test_an_earlier_event_is_clipped_and_names_its_clip(tmp_path):
    bench = Bench(tmp_path)
    film(bench, [noise(32, 32)] * 90)
    moment = bench.now
    bench.recorder.emit(Entry("stall", moment, {"label": "apriltag_7 stalled"}))
    film(bench, [noise(32, 32)] * 13 * 30)
    assert bench.answers.find_events().frames_held_since == START
    with pytest.raises(InvalidArgument, match="no frame of field-cam is held"):
        bench.export_clip(2, around=START - 0.5)
    clip = bench.export_clip(2, around=moment)
    (listed,) = list_clips(Path(clip.path).parent)
    assert clip.label == listed["label"] == "apriltag_7 stalled"
    assert listed["started_at"] == pytest.approx(moment - 1, abs=0.04)


def test_a_drive_along_a_path_gives_its_cross_track_error(tmp_path):
    bench = Bench(tmp_path)
    bench.draw(apriltag_7={"type": "path", "points": [[-30, 0], [0, 0], [30, 0]]})
    bench.run(0.5, apriltag_7=(-30, 2))
    bench.run(3, apriltag_7=lambda time_s: (-30 + 20 * time_s, 2))
    graph = bench.answers.get_drive_graph()
    assert (graph.cross_track_rms_cm, graph.cross_track_max_cm) == pytest.approx((2, 2))
    assert "cross-track error was 2.0 cm" in graph.why_line
