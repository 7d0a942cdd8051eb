"""The services by which the field and its robots measure themselves."""

from aprilcam import srv
from aprilcam.field.accuracy import AccuracyMeter
from aprilcam.field.field import Field
from aprilcam.field.mount_calibrating import MountCalibrating
from aprilcam.field.self_measuring import SelfMeasuring
from aprilcam.field.surveys import Surveys
from aprilcam.ros.node import AprilCamNode
from aprilcam.ros.services import serve


def serve_measurements(node: AprilCamNode, field: Field) -> None:
    surveys = Surveys(field)
    serve(node, srv.SurveyPlayfield, "survey_playfield", surveys.survey_playfield, slow=True)
    serve(node, srv.AdoptMarkers, "adopt_markers", surveys.adopt_markers, slow=True)
    serve(node, srv.CalibrateMount, "calibrate_mount", MountCalibrating(field).calibrate_mount, slow=True)
    serve(node, srv.MeasureAccuracy, "measure_accuracy", AccuracyMeter(field).measure_accuracy, slow=True)
    node.on_tick(SelfMeasuring(field).step)
