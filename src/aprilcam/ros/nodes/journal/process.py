"""The journal, in a process of its own so that no reader, clip or disk can hold up a pose."""

import os
import time
from contextlib import suppress

from rclpy.qos import QoSProfile

from aprilcam import srv
from aprilcam.journal.answers import Answers
from aprilcam.journal.clip_exports import ClipExports
from aprilcam.journal.clip_files import clips_dir
from aprilcam.journal.database import Database
from aprilcam.journal.held_frames import HeldFrames
from aprilcam.journal.races.answers import RaceAnswers
from aprilcam.journal.recorder import Recorder
from aprilcam.model.paths import state_dir
from aprilcam.msg import Event
from aprilcam.ros.convert import to_message
from aprilcam.ros.graph import topic
from aprilcam.ros.node import AprilCamNode
from aprilcam.ros.nodes.journal.camera_frames import CameraFrames
from aprilcam.ros.nodes.journal.subscriptions import JournalSubscriptions
from aprilcam.ros.nodes.journal.takes import TakeServices
from aprilcam.ros.process import Step
from aprilcam.ros.services import serve


def _never_preempt() -> None:
    """A thread of this policy has its usual share of the processor, but on waking it interrupts no other."""
    with suppress(OSError):  # a sandbox may forbid it
        for thread in os.listdir("/proc/self/task"):
            os.sched_setscheduler(int(thread), os.SCHED_BATCH, os.sched_param(0))


def create(node: AprilCamNode) -> list[Step]:
    _never_preempt()
    database = Database(state_dir() / "journal.sqlite3")
    recorder = Recorder(database, sim_clock=node.now if node.use_sim_time else None)
    takes, cameras = TakeServices(node, recorder), CameraFrames(node)
    subscriptions = JournalSubscriptions(node, recorder, takes.hear_command, cameras.connect)
    events = node.create_publisher(Event, topic("events"), QoSProfile(depth=200))

    def tick() -> None:
        subscriptions.catch_up(with_health=False)
        written = recorder.flush()
        if written and events.get_subscription_count():
            for event in written:
                events.publish(to_message(Event, event))
        takes.wake()
        time.sleep(subscriptions.pacing.pause_s(time.time()))

    subscriptions.catch_up()
    node.context.on_shutdown(takes.close)
    node.context.on_shutdown(recorder.close)

    frames = HeldFrames(cameras.read, recorder.clock)
    answers = Answers(recorder, clips_dir(), frames, subscriptions.catch_up)
    clips = ClipExports(recorder, clips_dir(), frames, answers)
    serve(node, srv.GetHealth, "get_health", answers.get_health)
    serve(node, srv.DiagnoseFreeze, "diagnose_freeze", answers.diagnose_freeze)
    races = RaceAnswers(recorder, answers.field)
    serve(node, srv.StartRace, "start_race", races.start_race)
    serve(node, srv.StopRace, "stop_race", races.stop_race)
    # These read the disk, and health must not wait behind them.
    serve(node, srv.GetRace, "get_race", races.get_race, slow=True)
    serve(node, srv.ListRaces, "list_races", races.list_races, slow=True)
    serve(node, srv.GetSnapshot, "get_snapshot", answers.get_snapshot, slow=True)
    serve(node, srv.GetSituation, "get_situation", answers.get_situation, slow=True)
    serve(node, srv.GetEvents, "get_events", answers.get_events, slow=True)
    serve(node, srv.FindEvents, "find_events", answers.find_events, slow=True)
    serve(node, srv.SearchClips, "search_clips", answers.search_clips, slow=True)
    serve(node, srv.GetDriveGraph, "get_drive_graph", answers.get_drive_graph, slow=True)
    serve(node, srv.GetDriveTrack, "get_drive_track", answers.get_drive_track, slow=True)
    serve(node, srv.ExportClip, "export_clip", clips.export_clip, slow=True)
    return [takes.step, tick]
