"""Blocks until a robot is in some state. A state that already holds is met at once."""

import math

from aprilcam.errors import InvalidArgument, RobotNotSeen
from aprilcam.field.places.records import Condition, Robot, Waited
from aprilcam.field.places.regions import Disc, meets
from aprilcam.field.places.scene import Destination, Reference, Scene
from aprilcam.model.progress import Progress, no_progress

STILL_TURN_RAD_S = 0.05
STOPPED_AFTER_S = 0.2  # so that the instant of rest in a reversal is not a stop
_LONGEST_WAIT_S = 0.1  # frames may cease, and that must be noticed too


def wait_until(
    scene: Scene,
    robot: str,
    condition: Condition,
    target: Reference | None,
    timeout_s: float,
    tolerance_cm: float,
    progress: Progress = no_progress,
) -> Waited:
    name = scene.names.require(robot, may_be_new=condition == "seen")
    goal = _goal(scene, condition, target)
    clock = scene.sightings.clock
    started = clock()
    holds_since: float | None = None
    earlier: Robot | None = None
    while True:
        now, state = clock(), scene.robot(name)
        distance = _distance(state, goal)
        holds = _holds(condition, state, goal, distance is not None and distance <= tolerance_cm)
        holds = holds or _passed(condition, earlier, state, goal, tolerance_cm)
        earlier = state
        holds_since = (now if holds_since is None else holds_since) if holds else None
        over = now - started >= timeout_s
        hold_s = STOPPED_AFTER_S if condition == "stopped" and not over else 0
        met = holds_since is not None and now - holds_since >= hold_s
        if met or over:
            return Waited(
                met=met,
                timed_out=not met,
                waited_s=round(now - started, 3),
                robot=state,
                distance_cm=distance,
                reason=None if met else f"timed out after {timeout_s:g} s: {_describe(state, distance)}",
            )
        progress(waited_s=now - started, robot=state, distance_cm=distance)
        scene.sightings.wait_for_frame(min(_LONGEST_WAIT_S, started + timeout_s - now))


def _goal(scene: Scene, condition: Condition, target: Reference | None) -> Destination | None:
    if target is None:
        if condition in ("arrived", "entered", "left"):
            raise InvalidArgument(f"{condition} needs a target: a feature, an annotation, a robot or [x, y]")
        return None
    goal = scene.target(target)
    if condition in ("entered", "left") and goal.region is None:
        raise InvalidArgument(
            f"{condition} needs a target with an area (a drawn polygon or circle, or a feature), "
            f"and {target!r} has none; use arrived with tolerance_cm"
        )
    return goal


def _distance(robot: Robot, goal: Destination | None) -> float | None:
    if goal is None or robot.world is None or not robot.seen:
        return None
    try:
        there = goal.locate().position
    except RobotNotSeen:
        return None
    return math.hypot(there.x - robot.world.x, there.y - robot.world.y)


def _is_moving(robot: Robot) -> bool:
    return bool(robot.speed) or abs(robot.turn_rate_rad_s or 0) > STILL_TURN_RAD_S


def _holds(condition: Condition, robot: Robot, goal: Destination | None, near: bool) -> bool:
    if not robot.seen or robot.world is None:
        return condition == "lost"
    if goal and goal.region and condition in ("entered", "left"):
        return (goal.region.depth(robot.world.x, robot.world.y) >= 0) == (condition == "entered")
    moving = _is_moving(robot)
    return {"arrived": near, "moving": moving, "stopped": not moving, "seen": True}.get(condition, False)


def _passed(
    condition: Condition, earlier: Robot | None, robot: Robot, goal: Destination | None, tolerance_cm: float
) -> bool:
    """Whether a fast robot went through the target between two frames."""
    if not (goal and earlier and earlier.seen and earlier.world and robot.seen and robot.world):
        return False
    step = (earlier.world.x, earlier.world.y), (robot.world.x, robot.world.y)
    if condition == "entered" and goal.region:
        return meets(goal.region, *step)
    if condition != "arrived" or _distance(robot, goal) is None:
        return False
    there = goal.locate().position
    return meets(Disc((there.x, there.y), tolerance_cm), *step)


def _describe(robot: Robot, distance: float | None) -> str:
    if not robot.seen:
        return f"{robot.name} is not in view"
    away = "" if distance is None else f", {distance:.1f} cm from the target"
    return f"{robot.name} is {'moving' if _is_moving(robot) else 'at rest'}{away}"
