"""Recording takes, and reading them back."""

from aprilcam.client.base import ClientBase, Effect, tool
from aprilcam.takes.records import Pictures, TakeName, TakePoses, TakeSummary, Topics

TAKE_TIMEOUT_S = 60.0


class TakeTools(ClientBase):
    @tool(Effect.ADDS)
    def start_recording(
        self, name: TakeName, pictures: Pictures = False, topics: Topics | None = None
    ) -> TakeSummary:
        """Record a trial as a take on the daemon's host: every pose, event, command and annotation, until
        stop_recording. One at a time, for up to 6 hours. A name in use is refused."""
        fields = {"name": name, "pictures": pictures, "topics": topics}
        return self._ask("StartRecording", "start_recording", TakeSummary, TAKE_TIMEOUT_S, **fields)

    @tool(Effect.ADDS)
    def stop_recording(self) -> TakeSummary:
        """End the take. Gives its path, each robot's distance, speeds and gaps, and any `problems`."""
        return self._ask("StopRecording", "stop_recording", TakeSummary, TAKE_TIMEOUT_S)

    @tool(Effect.READS)
    def list_takes(self) -> list[TakeSummary]:
        """The takes on the daemon's host, newest first, with the one being recorded."""
        return self._ask("ListTakes", "list_takes", list[TakeSummary], TAKE_TIMEOUT_S)

    def get_take_poses(
        self, name: str, start_s: float = 0.0, seconds: float = 10.0, rate_hz: float = 30.0
    ) -> TakePoses:
        """Each robot's poses over up to 60 s of a take, for playing it."""
        fields = {"name": name, "start_s": start_s, "seconds": seconds, "rate_hz": rate_hz}
        return self._ask("GetTakePoses", "get_take_poses", TakePoses, TAKE_TIMEOUT_S, **fields)
