"""Health, events, drives, clips and search."""

from aprilcam.client.base import CALL_TIMEOUT_S, CameraName, ClientBase, Effect, PlayfieldName, tool
from aprilcam.journal import arguments as given
from aprilcam.journal.records import (
    Clip,
    Diagnosis,
    DriveGraph,
    DriveTrack,
    EventPage,
    FoundEvents,
    Health,
    PolledEventPage,
    SearchResult,
    Situation,
    Snapshot,
)

EXPORT_TIMEOUT_S = 300.0


class JournalTools(ClientBase):
    @tool(Effect.READS)
    def get_health(self) -> Health:
        """Whether frames are arriving (`video` is the worst camera), the latest event's `seq`, how well
        robots follow their commands (`coupling`, 0 to 1, null without commands) and any storage problem.
        Fast and never throttled."""
        return self._ask("GetHealth", "get_health", Health)

    @tool(Effect.READS)
    def get_snapshot(self) -> Snapshot:
        """Health, every robot, annotation counts and the latest ten events in one call: start here to learn
        what just happened, then pass `seq` to get_events as `since`. Shares 20 calls a second with it."""
        return self._ask("GetSnapshot", "get_snapshot", Snapshot)

    @tool(Effect.READS)
    def get_situation(self, playfield: PlayfieldName | None = None) -> Situation:
        """Each robot's pose, motion (resting, moving, stalled or lost), zone, nearest feature and current
        drive, with the latest event. A lost robot has the pose where it was last seen."""
        return self._ask("GetSituation", "get_situation", Situation, playfield=playfield)

    @tool(Effect.READS)
    def get_events(
        self, since: given.Since = 0, types: given.Types = "", limit: given.EventLimit = 20
    ) -> EventPage:
        """The timeline, oldest first; each payload has a `label` that says what happened. Pass `next_since`
        as `since` for the next page: nothing is skipped or repeated. `dropped` counts events after `since`
        that are too old to be kept. For recent events start from get_health's `seq`. 20 calls a second."""
        return self._ask("GetEvents", "get_events", EventPage, since=since, types=types, limit=limit)

    @tool(Effect.READS)
    def subscribe_events(
        self,
        since: given.Since = 0,
        types: given.Types = "",
        limit: given.EventLimit = 20,
        poll_ms: given.PollMs = 0,
    ) -> PolledEventPage:
        """As get_events, but waits up to `poll_ms` for the first event. To follow the field, call it again
        after `poll_again_ms` with `next_since`."""
        fields = {"since": since, "types": types, "limit": limit, "poll_ms": poll_ms}
        return self._ask(
            "GetEvents", "get_events", PolledEventPage, CALL_TIMEOUT_S + poll_ms / 1000, **fields
        )

    def find_events(
        self, query: given.Words = "", types: given.Types = "", before: given.Before = 0, limit: int = 50
    ) -> FoundEvents:
        """Events with all the words, newest first. Pass `next_before` as `before` for the next older page."""
        fields = {"query": query, "types": types, "before": before, "limit": limit}
        return self._ask("FindEvents", "find_events", FoundEvents, CALL_TIMEOUT_S, **fields)

    @tool(Effect.ADDS)
    def export_clip(
        self,
        seconds: given.ClipSeconds = 10,
        camera: CameraName | None = None,
        around: given.ClipMiddle | None = None,
    ) -> Clip:
        """Save the last `seconds` as an MP4 on the daemon's host, with .chapters.json (events and drives),
        .buttons.json (commands) and .poses.json beside it. Only 30 s are held, so call it soon after the
        moment. Takes a few seconds. One clip in 10 s among all clients."""
        return self._ask(
            "ExportClip", "export_clip", Clip, EXPORT_TIMEOUT_S, seconds=seconds, camera=camera, around=around
        )

    @tool(Effect.READS)
    def search_clips(
        self,
        query: given.Words = "",
        limit: given.HitLimit = 8,
        kinds: given.Types = "",
        coupling_min: given.CouplingMin = 0,
        drive_id: given.DriveId = "",
        since_clock_ns: given.SinceClock = 0,
    ) -> SearchResult:
        """Find moments by words, best first. A hit gives a clip and the second in it. When no clip matches,
        the journal is searched: `clip` is then null and `t_s` counts from the start of the drive."""
        fields = {"query": query, "limit": limit, "kinds": kinds, "drive_id": drive_id}
        fields |= {"coupling_min": coupling_min, "since_clock_ns": since_clock_ns}
        return self._ask("SearchClips", "search_clips", SearchResult, CALL_TIMEOUT_S, **fields)

    @tool(Effect.READS)
    def get_drive_graph(
        self, drive_id: given.DriveReference = "", include_nodes: bool = True, max_nodes: given.MaxNodes = 40
    ) -> DriveGraph:
        """Why a drive (one robot's run until it rests) went as it did; read `why_line` first. Edges join cues
        (a command, a drawn path, a predicted zone entry) to what the camera then saw. `match_rate` is the
        share of cues confirmed and `climax` the most notable moment. `phase` is none before any drive.
        Where it followed a path, `cross_track_rms_cm` says how closely."""
        fields = {"drive_id": drive_id, "include_nodes": include_nodes, "max_nodes": max_nodes}
        return self._ask("GetDriveGraph", "get_drive_graph", DriveGraph, CALL_TIMEOUT_S, **fields)

    @tool(Effect.READS)
    def diagnose_freeze(self, camera: CameraName | None = None) -> Diagnosis:
        """Why poses have stopped changing: HEALTHY (frames arrive; the scene may just be still), FROZEN (none
        for 5 s, or one repeated) or NO_FRAMES, for the worst camera unless one is named. Opens no camera."""
        return self._ask("DiagnoseFreeze", "diagnose_freeze", Diagnosis, camera=camera)

    def get_drive_track(self, drive_id: str = "") -> DriveTrack:
        """A row for each frame of a drive: the pose, the motion and the command in force."""
        return self._ask("GetDriveTrack", "get_drive_track", DriveTrack, drive_id=drive_id)
