"""The services that find, measure and wait."""

from rclpy.node import Node

from aprilcam import srv
from aprilcam.errors import NoPlayfieldLinked, RobotNotSeen, UnknownRobot
from aprilcam.field import Field
from aprilcam.field.places.coverage import blindness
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
from aprilcam.ros.nodes.field.annotations import Annotations
from aprilcam.ros.services import serve


class Places:
    def __init__(self, node: Node, field: Field, annotations: Annotations) -> None:
        self._field, self._annotations = field, annotations
        self._sightings = Sightings()
        field.on_states(self._sightings.add)
        serve(node, srv.Where, "where", self._where)
        serve(node, srv.ListRobots, "list_robots", self._list_robots)
        serve(node, srv.Measure, "measure", self._measure)
        serve(node, srv.WaitUntil, "wait_until", self._wait_until, slow=True)

    def scene(self, playfield: str) -> Scene:
        snapshot = self._field.snapshot()
        document = snapshot.playfield(playfield)
        drawn = self._annotations.contents(document.name).annotations
        return Scene(document, snapshot.robots, drawn, self._sightings)

    def _where(self, playfield: str, query: Phrase) -> list[Feature]:
        return where(self._field.snapshot().playfield(playfield), query)

    def _list_robots(self, playfield: str) -> list[Robot]:
        snapshot = self._field.snapshot()
        names = [snapshot.playfield(playfield).name] if playfield else sorted(snapshot.playfields)
        problems = [problem for name in names if (problem := blindness(snapshot, name))]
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

    def _measure(self, playfield: str, start: PlaceAsked, end: PlaceAsked) -> Measurement:
        scene = self.scene(playfield)
        try:
            return scene.measure(start.reference, end.reference)
        except RobotNotSeen:
            self._refuse_if_blind(scene)
            raise

    def _wait_until(
        self,
        playfield: str,
        robot: Phrase,
        condition: Condition,
        target: PlaceAsked | None,
        wait_s: Timeout,
        tolerance_cm: Tolerance,
    ) -> Waited:
        scene = self.scene(playfield)
        try:
            waited = wait_until(
                scene, robot, condition, target.reference if target else None, wait_s, tolerance_cm
            )
        except UnknownRobot:
            self._refuse_if_blind(scene)
            raise
        if not waited.met:
            self._refuse_if_blind(scene)
        return waited

    def _refuse_if_blind(self, scene: Scene) -> None:
        """A dead camera is the real cause of a robot's absence, and the one to report."""
        if problem := blindness(self._field.snapshot(), scene.playfield.name):
            raise problem
