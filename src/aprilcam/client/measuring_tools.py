"""The field and its robots measuring themselves."""

from collections.abc import Sequence
from typing import Annotated

from pydantic import Field

from aprilcam.client.base import CameraName, ClientBase, Effect, PlayfieldName, tool
from aprilcam.client.field_tools import SOLVE_TIMEOUT_S
from aprilcam.model.measurements import Accuracy, Duration, MountsFound, Surveyed
from aprilcam.model.tag_lists import parse_distance, parse_tags

TagList = Annotated[str | None, Field(description="Such as aruco:1-8,apriltag:1.")]
DistanceText = Annotated[str | None, Field(description="Centre to centre in cm: aruco:1,aruco:5=161.2.")]


class MeasuringTools(ClientBase):
    @tool(Effect.REPLACES)
    def survey_playfield(
        self,
        name: str,
        markers: TagList = None,
        distance: DistanceText = None,
        marker_size_cm: float | None = None,
        cameras: Sequence[CameraName] = (),
        duration_s: Duration = 2.0,
    ) -> Surveyed:
        """Find where markers lie, with no tape survey; store them as playfield `name` and link the cameras.
        The markers default to the still tags on the floor. The scale comes from `distance`, else from
        `marker_size_cm`, else from the size that they were printed at."""
        measured = parse_distance(distance) if distance else None
        return self._ask(
            "SurveyPlayfield", "survey_playfield", Surveyed, timeout_s=duration_s + SOLVE_TIMEOUT_S,
            name=name, cameras=list(cameras), markers=parse_tags(markers) if markers else [],
            distance_between=measured[:2] if measured else [], distance_cm=measured and measured.length_cm,
            marker_size_cm=marker_size_cm, duration_s=duration_s,
        )  # fmt: skip

    @tool(Effect.REPLACES)
    def adopt_markers(self, playfield: PlayfieldName = "", markers: TagList = None) -> Surveyed:
        """Store the places at which misplaced markers, or the named ones, are now seen. The other markers
        and the origin stay. The result lists those that changed."""
        return self._ask(
            "AdoptMarkers", "adopt_markers", Surveyed, timeout_s=SOLVE_TIMEOUT_S, playfield=playfield,
            markers=parse_tags(markers) if markers else [],
        )  # fmt: skip

    @tool(Effect.REPLACES)
    def calibrate_mount(self, robot: str, duration_s: Duration = 45.0) -> MountsFound:
        """Find and store where a robot's tag sits on it. It moves nothing: within `duration_s` the robot must
        spin a whole turn on the spot and drive 30 cm straight forward, or a free body be turned to show
        each face. `robot` is a name or a tag."""
        return self._ask(
            "CalibrateMount", "calibrate_mount", MountsFound, timeout_s=duration_s + SOLVE_TIMEOUT_S,
            robot=robot, duration_s=duration_s,
        )  # fmt: skip

    @tool(Effect.READS)
    def measure_accuracy(self, playfield: PlayfieldName = "", duration_s: Duration = 3.0) -> Accuracy:
        """Watch the field, and give each camera's jitter, left-out marker error, rate, drops and latency,
        their disagreement, a map of the expected error, and a paragraph for a paper's methods."""
        return self._ask(
            "MeasureAccuracy", "measure_accuracy", Accuracy, timeout_s=duration_s + SOLVE_TIMEOUT_S,
            playfield=playfield, duration_s=duration_s,
        )  # fmt: skip
