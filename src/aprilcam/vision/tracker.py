from collections.abc import Collection, Mapping

import cv2
import numpy as np
from numpy.typing import NDArray

from aprilcam.artwork import dictionary_cells, dictionary_names
from aprilcam.tags import DEFAULT_DICTIONARIES, Detections, Family


class Tracker:
    def __init__(
        self,
        dictionaries: Mapping[Family, str] | None = None,
        allowed_ids: Mapping[Family, Collection[int]] | None = None,
    ) -> None:
        self._allowed = allowed_ids or {}
        parameters = cv2.aruco.DetectorParameters()
        parameters.cornerRefinementMethod = cv2.aruco.CORNER_REFINE_SUBPIX
        self._detectors = []
        for family, name in {**DEFAULT_DICTIONARIES, **(dictionaries or {})}.items():
            dictionary_cells(name)
            constant = dictionary_names()[name]
            codes = cv2.aruco.getPredefinedDictionary(getattr(cv2.aruco, constant))
            turn = 2 if "APRILTAG" in constant else 0
            self._detectors.append((family, cv2.aruco.ArucoDetector(codes, parameters), turn))

    def update(self, gray: NDArray[np.uint8], stamp_seconds: float) -> Detections:
        families, numbers, corners = [], [], []
        for family, detector, turn in self._detectors:
            quads, ids, _ = detector.detectMarkers(gray)
            for quad, number in zip(quads, [] if ids is None else ids.ravel().tolist(), strict=True):
                if family not in self._allowed or number in self._allowed[family]:
                    families.append(family)
                    numbers.append(number)
                    corners.append(np.roll(quad[0], turn, axis=0))
        return Detections(
            families,
            np.array(numbers, np.int32),
            np.array(corners, np.float64).reshape(-1, 4, 2),
            np.full(len(numbers), 0.2),
        )


def warm_up() -> None:
    Tracker().update(np.zeros((64, 64), np.uint8), 0.0)
