"""The journal, in a process of its own so that no reader, clip or disk can hold up a pose."""

from rclpy.clock import Clock, ClockType
from rclpy.node import Node
from rclpy.qos import QoSProfile

from aprilcam import srv
from aprilcam.bringup.options import DaemonOptions
from aprilcam.journal.answers import Answers
from aprilcam.journal.clip_files import clips_dir
from aprilcam.journal.database import Database
from aprilcam.journal.recorder import Recorder
from aprilcam.model.paths import state_dir
from aprilcam.msg import Event
from aprilcam.ros.convert import to_message
from aprilcam.ros.graph import topic
from aprilcam.ros.nodes.journal.subscriptions import JournalSubscriptions
from aprilcam.ros.process import make_node, run_process
from aprilcam.ros.services import serve

TICK_S = 0.1


def create(options: DaemonOptions) -> list[list[Node]]:
    # Poses bring their own stamps, so simulated time would add only a subscription to /clock.
    options = options.model_copy(update={"use_sim_time": False})
    writer, services = make_node("journal", options), make_node("journal_services", options)
    recorder = Recorder(Database(state_dir() / "journal.sqlite3"))
    intake = JournalSubscriptions(make_node("journal_intake", options), recorder)
    events = writer.create_publisher(Event, topic("events"), QoSProfile(depth=200))

    def tick() -> None:
        intake.catch_up()
        written = recorder.flush()
        if written and events.get_subscription_count():
            for event in written:
                events.publish(to_message(Event, event))

    tick()
    writer.create_timer(TICK_S, tick, clock=Clock(clock_type=ClockType.STEADY_TIME))
    writer.context.on_shutdown(recorder.close)

    answers = Answers(recorder, clips_dir(), intake.catch_up)
    serve(services, srv.GetHealth, "get_health", answers.get_health)
    serve(services, srv.DiagnoseFreeze, "diagnose_freeze", answers.diagnose_freeze)
    # These read the disk, and health must not wait behind them.
    serve(services, srv.GetSnapshot, "get_snapshot", answers.get_snapshot, slow=True)
    serve(services, srv.GetSituation, "get_situation", answers.get_situation, slow=True)
    serve(services, srv.GetEvents, "get_events", answers.get_events, slow=True)
    serve(services, srv.SearchClips, "search_clips", answers.search_clips, slow=True)
    serve(services, srv.GetDriveGraph, "get_drive_graph", answers.get_drive_graph, slow=True)
    serve(services, srv.GetDriveTrack, "get_drive_track", answers.get_drive_track, slow=True)
    serve(services, srv.ExportClip, "export_clip", answers.export_clip, slow=True)
    return [[writer], [services]]


if __name__ == "__main__":
    run_process(create)
