"""Collects sightings of tags that are not markers, spread over the picture, as inputs to a calibration."""

from collections.abc import Iterable

from aprilcam.calibration.inputs import Sighting
from aprilcam.geometry.plane import ImageSize, Points, as_pairs
from aprilcam.model.documents import Robots
from aprilcam.model.tags import TagId

# Of those that show the camera's height, and again of those that do not.
_MOST_SIGHTINGS, _MOST_TAGS = 60, 12
_MOST_OF_A_TAG = 24
_CELLS = 25


class OtherTags:
    def __init__(self, robots: Robots, image_size: ImageSize, kept: Iterable[Sighting] = ()) -> None:
        self._robots = robots
        self._cell_px = max(image_size) / _CELLS
        self._places: dict[TagId, list[complex]] = {}
        self._counts = {False: 0, True: 0}
        self._tags: dict[bool, set[TagId]] = {False: set(), True: set()}
        self.sightings: list[Sighting] = []
        for sighting in kept:
            # A tag whose mount has changed may have been somewhere else when it was seen.
            if (sighting.z, sighting.size_cm) == self._mount(sighting.tag):
                self._keep(sighting)

    def offer(self, tags: Iterable[TagId], corners: Points, velocities: Points) -> None:
        for tag, square, velocity in zip(tags, corners.tolist(), velocities.tolist(), strict=True):
            z, size_cm = self._mount(tag)
            places, sort = self._places.get(tag, ()), bool(z and size_cm)
            if (
                self._counts[sort] < _MOST_SIGHTINGS
                and (places or len(self._tags[sort]) < _MOST_TAGS)
                and len(places) < _MOST_OF_A_TAG
                and all(abs(square[0] - place) > self._cell_px for place in places)
            ):
                pairs = as_pairs(square).tolist()
                self._keep(
                    Sighting(
                        family=tag.family,
                        number=tag.number,
                        pixel_corners=pairs,
                        z=z,
                        size_cm=size_cm,
                        pixel_velocity=(velocity.real, velocity.imag),
                    )
                )

    def _mount(self, tag: TagId) -> tuple[float | None, float | None]:
        mount = self._robots.by_tag.get(tag)
        return (mount.mount_z, mount.size_cm) if mount else (None, None)

    def _keep(self, sighting: Sighting) -> None:
        self.sightings.append(sighting)
        self._counts[sighting.shows_height] += 1
        self._tags[sighting.shows_height].add(sighting.tag)
        self._places.setdefault(sighting.tag, []).append(complex(*sighting.pixel_corners[0]))
