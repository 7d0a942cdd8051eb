"""Finding, measuring and waiting on any playfield."""

from collections.abc import Callable
from typing import Annotated

import pydantic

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
    PlannedRoute,
    Robot,
    Timeout,
    Tolerance,
    Waited,
)
from aprilcam.field.places.scene import Scene
from aprilcam.field.places.sightings import Sightings
from aprilcam.field.places.waiting import wait_until
from aprilcam.field.places.where import where
from aprilcam.field.routes.drivers import Drivers
from aprilcam.model.progress import Progress, no_progress


class PlaceQueries:
    def __init__(
        self, field: Field, boards: Boards, drivers: Drivers, age_clock: Callable[[], float] | None = None
    ) -> None:
        self._field, self._boards, self._drivers = field, boards, drivers
        self.sightings = Sightings(age_clock=age_clock)
        field.on_states(self.sightings.add)

    def scene(self, playfield: str) -> Scene:
        snapshot = self._field.snapshot()
        document = snapshot.playfield(playfield)
        drawn = self._boards.contents(document.name).annotations
        return Scene(document, snapshot.robots, drawn, self.sightings)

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

    def plan_route(
        self,
        playfield: str,
        robot: Phrase,
        to: PlaceAsked,
        avoid: Annotated[list[PlaceAsked], pydantic.Field(max_length=200)],
    ) -> PlannedRoute:
        """The robot's earlier route goes even if there is no new one, so that it does not drive on."""
        # Imported late because the field otherwise starts without Shapely.
        from aprilcam.field.routes import routing

        scene = self.scene(playfield)
        try:
            route = routing.plan_route(scene, robot, to.reference, [each.reference for each in avoid])
        except (RobotNotSeen, UnknownRobot):
            self._require_coverage(scene)
            raise
        if not route.points:
            self._boards.erase(playfield, route.robot, routing.ROUTE_ID)
            return route
        self._boards.draw(playfield, routing.drawing_of(route))
        notes = filter(None, (self._drivers.absence(route.robot), route.note))
        return route.model_copy(update={"note": "; ".join(notes) or None})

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
            at_rest = waited.robot.seen and not waited.robot.speed and condition not in ("stopped", "lost")
            if at_rest and (driver := self._drivers.describe(waited.robot.name)):
                return waited.model_copy(update={"reason": f"{waited.reason}; {driver}"})
        return waited

    def _require_coverage(self, scene: Scene) -> None:
        """A dead camera is the real cause of a robot's absence, and the one to report."""
        if problem := coverage_error(self._field.snapshot(), scene.playfield.name):
            raise problem
