"""Finding, measuring and waiting on any playfield."""

from collections.abc import Callable

from aprilcam.errors import NoPlayfieldLinked, RobotNotSeen, UnknownRobot
from aprilcam.field.annotations.boards import Boards
from aprilcam.field.field import Field
from aprilcam.field.places.coverage import coverage_error
from aprilcam.field.places.records import (
    Condition,
    Feature,
    Measurement,
    Phrase,
    PlaceAsked,
    Robot,
    Timeout,
    Tolerance,
    Waited,
)
from aprilcam.field.places.scene import Scene
from aprilcam.field.places.sightings import Sightings
from aprilcam.field.places.waiting import wait_until
from aprilcam.field.places.where import where
from aprilcam.model.progress import Progress, no_progress


class PlaceQueries:
    def __init__(self, field: Field, boards: Boards, age_clock: Callable[[], float] | None = None) -> None:
        self._field, self._boards = field, boards
        self._sightings = Sightings(age_clock=age_clock)
        field.on_states(self._sightings.add)

    def scene(self, playfield: str) -> Scene:
        snapshot = self._field.snapshot()
        document = snapshot.playfield(playfield)
        drawn = self._boards.contents(document.name).annotations
        return Scene(document, snapshot.robots, drawn, self._sightings)

    def where(self, playfield: str, query: Phrase) -> list[Feature]:
        return where(self._field.snapshot().playfield(playfield), query)

    def list_robots(self, playfield: str) -> list[Robot]:
        snapshot = self._field.snapshot()
        names = [snapshot.playfield(playfield).name] if playfield else sorted(snapshot.playfields)
        problems = [problem for name in names if (problem := coverage_error(snapshot, name))]
        if len(problems) == len(names):
            problems.sort(key=lambda problem: isinstance(problem, NoPlayfieldLinked))
            raise problems[0] if problems else NoPlayfieldLinked("there is no playfield; see set_playfield")
        robots = [robot for name in names for robot in self.scene(name).robots()]
        placed = [robot for robot in robots if robot.world]
        # A registered robot that nobody has seen belongs to no playfield in particular: list it once.
        unplaced = {robot.name: robot for robot in reversed(robots) if not robot.world}
        for robot in placed:
            unplaced.pop(robot.name, None)
        return sorted([*placed, *unplaced.values()], key=lambda robot: robot.name)

    def measure(self, playfield: str, start: PlaceAsked, end: PlaceAsked) -> Measurement:
        scene = self.scene(playfield)
        try:
            return scene.measure(start.reference, end.reference)
        except RobotNotSeen:
            self._require_coverage(scene)
            raise

    def wait_until(
        self,
        playfield: str,
        robot: Phrase,
        condition: Condition,
        target: PlaceAsked | None,
        wait_s: Timeout,
        tolerance_cm: Tolerance,
        progress: Progress = no_progress,
    ) -> Waited:
        scene = self.scene(playfield)
        try:
            waited = wait_until(
                scene, robot, condition, target.reference if target else None, wait_s, tolerance_cm, progress
            )
        except UnknownRobot:
            self._require_coverage(scene)
            raise
        if not waited.met:
            self._require_coverage(scene)
        return waited

    def _require_coverage(self, scene: Scene) -> None:
        """A dead camera is the real cause of a robot's absence, and the one to report."""
        if problem := coverage_error(self._field.snapshot(), scene.playfield.name):
            raise problem
