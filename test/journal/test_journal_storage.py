import subprocess
import sys
import threading
import time

import pytest
from journal_bench import Bench

from aprilcam.errors import InvalidArgument, RateLimited
from aprilcam.journal.database import Database
from aprilcam.journal.entries import Entry
from aprilcam.journal.event_log import EventLog
from aprilcam.sim.scripts import straight
from aprilcam.sim.things import Pose


def numbered(first, count):
    kinds = ("stall", "near_miss", "tag_lost")
    return [Entry(kinds[n % 3], n, {"label": "x", "n": n}) for n in range(first, first + count)]


@pytest.mark.case("Events arrive faster than pages are read")
@pytest.mark.parametrize("types", [(), ("stall", "tag_lost")])
def test_pages_skip_and_repeat_nothing_while_more_arrive(tmp_path, types):
    log, total = EventLog(Database(tmp_path / "journal")), 3000
    writer = threading.Thread(target=lambda: [log.append(numbered(n, 100)) for n in range(0, total, 100)])
    writer.start()
    seen, since = [], 0
    while since < total:
        page = log.page(since, types, 7)
        seen += [event.payload["n"] for event in page.events]
        since = page.next_since
        assert page.dropped == 0
    writer.join()
    assert seen == [n for n in range(total) if not types or n % 3 != 1]


@pytest.mark.case("Events arrive faster than pages are read")
def test_loss_by_retention_is_counted(tmp_path):
    log = EventLog(Database(tmp_path / "journal"), max_events=50)
    read = dropped = since = 0
    for first in range(0, 400, 20):
        log.append(numbered(first, 20))
        page = log.page(since, (), 7)
        assert page.events[0].seq == since + page.dropped + 1
        read, dropped, since = read + len(page.events), dropped + page.dropped, page.next_since
    assert dropped > 0 and read + dropped == since
    assert len(log.page(0, (), 500).events) == 50


def test_a_cursor_from_another_journal_does_not_hide_new_events(tmp_path):
    assert Bench(tmp_path).answers.get_events(since=10**6).next_since == 0


WRITER = """
import sys
from pathlib import Path
from aprilcam.journal.database import Database
from aprilcam.journal.entries import Entry
from aprilcam.journal.event_log import EventLog
log = EventLog(Database(Path(sys.argv[1])))
while True:
    for event in log.append([Entry("stall", 0, {"label": "x"})] * 3):
        print(event.seq, event.clock_ns, flush=True)
"""


def test_every_event_given_out_survives_kill_9_and_numbers_keep_rising(tmp_path):
    given = []
    for lines in (40, 7, 100):
        command = [sys.executable, "-c", WRITER, tmp_path / "journal"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as writer:
            given += [tuple(map(int, writer.stdout.readline().split())) for _ in range(lines)]
            writer.kill()
    stored = EventLog(Database(tmp_path / "journal")).written_since(0)
    assert given == sorted(set(given)) and set(given) <= {(event.seq, event.clock_ns) for event in stored}


def test_a_restart_repeats_no_notice_and_keeps_a_drive_that_was_cut_off(tmp_path):
    before = Bench(tmp_path)
    before.recorder.notice("a", "camera_lost", before.now, {"camera": "field-cam"})
    before.run(12, r=straight(Pose(0, 0), 2))
    before.recorder.database.close()
    after = Bench(tmp_path)
    after.recorder.notice("a", "camera_lost", after.now, {"camera": "field-cam"})
    after.recorder.notice("b", "camera_connected", after.now, {"camera": "field-cam"})
    assert after.types() == ["camera_lost", "camera_connected"]
    clocks = [event.clock_ns for event in after.events()]
    assert clocks == sorted(set(clocks))  # though this clock has gone back
    graph = after.answers.get_drive_graph()
    assert (graph.robot, graph.phase) == ("r", "ended")


def test_a_damaged_file_is_named_and_kept(tmp_path):
    (tmp_path / "journal.sqlite3").write_bytes(b"not a database" * 100)
    bench = Bench(tmp_path)
    bench.run(0.1)
    bench.run(2)
    bench.run(0.1)
    [kept] = tmp_path.glob("journal.sqlite3.unreadable-*")
    assert kept.read_bytes().startswith(b"not a database")
    [problem] = bench.answers.get_health().problems
    assert kept.name in problem and [event.type for event in bench.events()] == ["journal_started"]


def test_events_and_snapshots_share_a_limit_for_each_client(tmp_path):
    answers = Bench(tmp_path).answers
    with pytest.raises(RateLimited, match="retry in") as refusal:
        for _ in range(200):
            answers.get_events(client_id="eager")
            answers.get_snapshot("eager")
    assert 0 < refusal.value.retry_after_s <= 1
    assert answers.get_snapshot("other").health.running and answers.get_health().running


def test_a_long_poll_wakes_for_its_own_type_only(tmp_path):
    bench = Bench(tmp_path)

    def happen():
        for kind in ("tag_lost", "stall"):
            time.sleep(0.05)
            bench.recorder.emit(Entry(kind, 0, {"label": kind}))
            bench.recorder.flush()

    threading.Thread(target=happen).start()
    page = bench.answers.get_events(0, " Stall ,", poll_ms=30_000)
    assert [event.type for event in page.events] == ["stall"]
    assert bench.answers.get_events(page.next_since, poll_ms=50).events == []


def test_unknown_types_and_drives_are_refused_with_what_exists(tmp_path):
    bench = Bench(tmp_path)
    bench.run(1, r=straight(Pose(0, 0), 10))
    with pytest.raises(InvalidArgument, match=r"'stalls'.*stall"):
        bench.answers.get_events(types="stalls")
    with pytest.raises(InvalidArgument, match=rf"'d1'.*{bench.answers.get_drive_graph().drive_id}"):
        bench.answers.get_drive_graph("d1")
