"""Paging, search and memory over a long journal, without ROS."""

import random
import statistics
import tempfile
import threading
import time
from pathlib import Path

import numpy as np
import psutil

from aprilcam.field.snapshot import FieldSnapshot
from aprilcam.journal.database import Database
from aprilcam.journal.entries import Entry
from aprilcam.journal.event_log import EventLog
from aprilcam.journal.recorder import Recorder
from aprilcam.journal.search import Filters, Search
from aprilcam.model.documents import Playfield, Robots
from aprilcam.model.records import Camera
from aprilcam.model.robot_states import RobotStates
from aprilcam.sim.documents import plain_playfield

DEEDS = {
    "drive_started": ("started a drive", 20),
    "drive_ended": ("came to rest after 41 cm", 20),
    "zone_entered": ("entered {zone}", 20),
    "zone_left": ("left {zone}", 20),
    "waypoint_reached": ("reached waypoint 2 of path lap", 10),
    "near_miss": ("had a near miss, 11 cm between centres", 5),
    "tag_lost": ("was lost from view", 4),
    "stall": ("stalled at (55, 20)", 1),
}
ZONES = ["blue-dot", "green-pad", "home", "red-gate", "dock"]


def entries(first, count, rng):
    """Robot 3 never enters a zone, which makes the hardest query: common words that never meet."""
    kinds = rng.choices(list(DEEDS), [weight for _, weight in DEEDS.values()], k=count)
    for number, kind in enumerate(kinds, first):
        robot = f"apriltag_{rng.choice([n for n in range(2, 12) if n != 3 or 'zone' not in kind])}"
        label = f"{robot} {DEEDS[kind][0].format(zone=rng.choice(ZONES))}"
        payload = {"label": label, "robot": robot, "playfield": "table-1", "x_cm": 1.5, "y_cm": -20.1}
        yield Entry(kind, number, payload | {"drive_id": f"d{number // 5:011x}"}, rng.random() * 0.95)


def pages(total=100_000):
    with tempfile.TemporaryDirectory() as folder:
        log, rng = EventLog(Database(Path(folder, "journal"))), random.Random(0)

        def write():
            for first in range(0, total, 100):
                log.append(list(entries(first, 100, rng)))
                time.sleep(0.001)

        writer = threading.Thread(target=write)
        writer.start()
        seen, since, while_writing = [], 0, 0
        while since < total:
            page = log.page(since, (), 7)
            seen += [event.timestamp for event in page.events]
            since, while_writing = page.next_since, while_writing + len(page.events) * writer.is_alive()
        writer.join()
    skipped, repeated = total - len(set(seen)), len(seen) - len(set(seen))
    print(
        f"{total} events in pages of 7, {while_writing} while writing: {skipped} skipped, {repeated} repeated"
    )


def million(total=1_000_000):
    with tempfile.TemporaryDirectory() as folder:
        database, rng = Database(Path(folder, "journal")), random.Random(0)
        log = EventLog(database)
        for first in range(0, total, 5000):
            log.append(list(entries(first, 5000, rng)))
        print(f"{total} events take {database.path.stat().st_size / 1e6:.0f} MB")
        time_reads(log, Search(database, Path(folder, "clips")), total)


def time_reads(log, search, total):
    halfway = log.page(total // 2, (), 1).events[0].clock_ns
    calls = {
        "page of 20": lambda: log.page(total // 2, (), 20),
        "page of 500": lambda: log.page(total // 2, (), 500),
        "page of 500, three types": lambda: log.page(0, ("stall", "zone_left", "near_miss"), 500),
        "page of a type that never occurs": lambda: log.page(0, ("camera_lost",), 20),
        "append at the retention limit": lambda: log.append(list(entries(total, 1, random.Random(0)))),
    }
    searches = [
        *(
            (words, Filters())
            for words in ("", "robot 7", "robot 7 near miss", "why did robot 7 miss the goal")
        ),
        *((words, Filters()) for words in ("robot 3 entered blue dot", "stalled in green pad", "zeppelin")),
        ("entered left dock home", Filters()),
        ("robot 7", Filters(coupling_min=0.5)),
        ("robot 7", Filters(coupling_min=0.99)),
        ("", Filters(kinds=["stall", "near_miss"], since_clock_ns=halfway)),
        ("", Filters(drive_id=f"d{10:011x}")),
    ]
    for words, filters in searches:
        changed = {key: value for key, value in vars(filters).items() if value}
        calls[f"search {words!r} {changed or ''}"] = lambda w=words, f=filters: search.find(w, 20, f)
    for name, call in calls.items():
        times = []
        for _ in range(7):
            started = time.thread_time()
            call()
            times.append((time.thread_time() - started) * 1000)
        print(f"{statistics.median(times):6.1f} ms CPU, worst {max(times):6.1f}  {name}")


def hour(minutes=60):
    """An hour of ten busy robots, on a fast clock."""
    now = [time.time()]
    names, phases = [f"apriltag_{number}" for number in range(2, 12)], np.arange(10)
    centres = 22 * (phases % 5 - 2) + 22j * (phases // 5)
    dots = [{"x": centre.real + 4, "y": centre.imag, "diameter_cm": 6} for centre in centres.tolist()]
    table = Playfield.parse(plain_playfield().as_data() | {"dots": dots})
    camera = Camera(name="field-cam", number=1, present=True, usable=True)
    held = {"camera_documents": {}, "calibrations": {}, "robots": Robots()}
    with tempfile.TemporaryDirectory() as folder:
        recorder = Recorder(Database(Path(folder, "journal")), lambda: now[0])
        recorder.configure(FieldSnapshot(cameras=[camera], playfields={table.name: table}, **held))
        for frame in range(1, minutes * 1800 + 1):
            now[0] += 1 / 30
            outward = np.exp(1j * (phases + frame * np.pi / 30))
            places, speeds = centres + 4 * outward, 4j * np.pi * outward
            motion = places.view(float).reshape(-1, 2), np.angle(speeds), speeds.view(float).reshape(-1, 2)
            rest = np.full(10, np.pi), np.zeros((10, 3, 3)), np.zeros((10, 2)), []
            for name in names if frame % 3 else ():
                recorder.hear_velocity(name, now[0], 4 * np.pi, 0.0, np.pi)
            recorder.see(table.name, RobotStates(now[0], names, *motion, *rest), now[0])
            if frame % 3 == 0:
                recorder.flush()
            if frame == 1800 or frame % 18_000 == 0:
                megabytes = psutil.Process().memory_info().rss / 1e6
                print(f"minute {frame // 1800:2}: {megabytes:.0f} MB, {recorder.events.seq} events")
