"""Timing races."""

from collections.abc import Sequence

from aprilcam.client.base import ClientBase, Effect, PlayfieldName, tool
from aprilcam.journal.races.records import Laps, PenaltySeconds, Race


class RaceTools(ClientBase):
    @tool(Effect.ADDS)
    def start_race(
        self, gates: Sequence[str] = (), laps: Laps = 1, penalty_zones: Sequence[str] = (),
        penalty_s: PenaltySeconds = 5, robots: Sequence[str] = (), name: str = "",
        playfield: PlayfieldName = "",
    ) -> Race:  # fmt: skip
        """Time robots through gates in order (default: all, as drawn). Each robot's clock starts at the first
        gate. One lap ends at the last gate; several go round to the first. Each entry into a penalty zone
        adds `penalty_s`. Ends when the named `robots` finish, or at stop_race. Moves nothing."""
        return self._ask(
            "StartRace", "start_race", Race, playfield=playfield, gates=gates, laps=laps,
            penalty_zones=penalty_zones, penalty_s=penalty_s, robots=robots, name=name,
        )  # fmt: skip

    @tool(Effect.SETS)
    def stop_race(self, playfield: PlayfieldName = "") -> Race | None:
        """End the running race and return its results, which are kept."""
        race: Race | None = self._ask("StopRace", "stop_race", Race | None, playfield=playfield)
        return race

    @tool(Effect.READS)
    def get_race(self, number: int | None = None, playfield: PlayfieldName = "") -> Race | None:
        """The leaderboard and splits of a race, by default the latest."""
        race: Race | None = self._ask("GetRace", "get_race", Race | None, playfield=playfield, number=number)
        return race

    def list_races(self) -> list[Race]:
        """The newest 100, newest first. Each has only its leader, without splits."""
        return self._ask("ListRaces", "list_races", list[Race])
