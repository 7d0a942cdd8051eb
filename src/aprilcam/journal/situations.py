"""One robot's line of `get_situation`."""

import math
from collections.abc import Mapping

from aprilcam.journal.layout import XY
from aprilcam.journal.records import RobotSituation
from aprilcam.journal.robot_watch import LOSE_S, RobotWatch
from aprilcam.model.records import Point

_LOST_WITHOUT_FRAMES_S = LOSE_S + 1.0


def situation_of(robot: RobotWatch, features: Mapping[str, XY], stamp: float) -> RobotSituation:
    at, drive = robot.latest, robot.reporter.drive
    age_s = max(0.0, stamp - at.timestamp)
    lost = age_s > _LOST_WITHOUT_FRAMES_S or not robot.present.state
    speed = 0.0 if lost else math.hypot(at.forward_cm_s, at.left_cm_s)
    heading = math.remainder(at.yaw_rad + math.atan2(at.left_cm_s, at.forward_cm_s), math.tau)
    gaps = ((math.dist((at.x_cm, at.y_cm), place), feature) for feature, place in features.items())
    gap_cm, feature = min(gaps, default=(None, None))
    return RobotSituation(
        name=robot.reporter.robot,
        playfield=robot.reporter.playfield,
        world=Point(x=at.x_cm, y=at.y_cm),
        yaw_rad=at.yaw_rad,
        heading_rad=heading if speed else None,
        speed=speed,
        motion="lost" if lost else robot.motion,
        age_s=age_s,
        zone=robot.zones.zone,
        nearest_feature=feature,
        nearest_feature_distance_cm=gap_cm,
        drive_id=drive.id if drive else None,
        coupling=None if lost else robot.coupling_at(at.timestamp),
    )
