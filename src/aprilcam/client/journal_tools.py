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
        """Whether frames arrive, the latest event's `seq`, and how well robots obey commands (`coupling`, 0
        to 1)."""
        return self._ask("GetHealth", "get_health", Health)

    @tool(Effect.READS)
    def get_snapshot(self) -> Snapshot:
        """Health, robots, annotation counts and the latest ten events. Pass its `seq` to get_events as
        `since`."""
        return self._ask("GetSnapshot", "get_snapshot", Snapshot)

    @tool(Effect.READS)
    def get_situation(self, playfield: PlayfieldName | None = None) -> Situation:
        """Each robot's pose, motion (resting, moving, stalled or lost), zone, nearest feature and drive."""
        return self._ask("GetSituation", "get_situation", Situation, playfield=playfield)

    @tool(Effect.READS)
    def get_events(
        self, since: given.Since = 0, types: given.ListedTypes = "", limit: given.EventLimit = 20
    ) -> EventPage:
        """Events after the seq `since`, oldest first. Pass `next_since` back for the next page: nothing is
        skipped. For recent ones start from get_health's `seq`."""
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
        """Save the last `seconds` as an MP4 on the daemon's host. Only 30 s are held, so call it soon. One in
        10 s."""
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
        """Find moments by words, best first, each with its clip and second. When no clip matches, the journal
        is searched and `clip` is null."""
        fields = {"query": query, "limit": limit, "kinds": kinds, "drive_id": drive_id}
        fields |= {"coupling_min": coupling_min, "since_clock_ns": since_clock_ns}
        return self._ask("SearchClips", "search_clips", SearchResult, CALL_TIMEOUT_S, **fields)

    @tool(Effect.READS)
    def get_drive_graph(
        self, drive_id: given.DriveReference = "", include_nodes: bool = True, max_nodes: given.MaxNodes = 40
    ) -> DriveGraph:
        """Why a drive (a robot's run until it rests; by default the latest) went as it did. Read `why_line`
        first. Edges join commands and paths to what the camera then saw."""
        fields = {"drive_id": drive_id, "include_nodes": include_nodes, "max_nodes": max_nodes}
        return self._ask("GetDriveGraph", "get_drive_graph", DriveGraph, CALL_TIMEOUT_S, **fields)

    @tool(Effect.READS)
    def diagnose_freeze(self, camera: CameraName | None = None) -> Diagnosis:
        """Why poses have stopped changing: HEALTHY (frames arrive), FROZEN or NO_FRAMES, with advice."""
        return self._ask("DiagnoseFreeze", "diagnose_freeze", Diagnosis, camera=camera)

    def get_drive_track(self, drive_id: str = "") -> DriveTrack:
        """A row for each frame of a drive: the pose, the motion and the command in force."""
        return self._ask("GetDriveTrack", "get_drive_track", DriveTrack, drive_id=drive_id)
