"""What the field keeps across restarts: a file for each thing, so that a bad file costs only that."""

from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any, Generic, TypeVar

from pydantic import TypeAdapter, ValidationError

from aprilcam.calibration.calibration import Calibration
from aprilcam.field.last_sources import last_sources, remember_sources
from aprilcam.geometry.lens import Lens
from aprilcam.model.documents import CameraDocument, Playfield, Robots
from aprilcam.model.storage import restore, store

T = TypeVar("T")
ROBOTS = "robots"
# Release 0.1.0 kept these as a user's own keys, with any value.
_LATER_KEYS = {
    "dictionaries", "free", "label", "mount_pitch_rad", "mount_roll_rad", "mount_sigma_cm", "radius_cm",
    "scale_sigma", "sigma_cm", "stamp_offset_ms", "tag_size_cm", "z",
}  # fmt: skip


def _set_own_keys_aside(document: Any, error: ValidationError) -> None:
    """Where such a value does not fit the key's present meaning, it is kept under `own_KEY`."""
    for problem in error.errors():
        section = document
        for key in problem["loc"]:
            if key in _LATER_KEYS and key in section:
                section[f"own_{key}"] = section.pop(key)
            if isinstance(key, str) and key not in section:
                break
            section = section[key]


class Shelf(Mapping[str, T], Generic[T]):
    """Values by name. Each reaches the disk before it is seen, and readers need no lock."""

    def __init__(
        self, folder: Path, kind: type[T], report: Callable[[str], None], whole: bool = False
    ) -> None:
        self.folder = folder
        self._whole = whole
        self._adapter = TypeAdapter(kind)
        self._values: dict[str, T] = {}
        self._origins: dict[str, Any] = {}
        for path in sorted(folder.glob("*.json")):
            if entry := restore(path, self._parse, report):
                self._values[path.stem], self._origins[path.stem] = entry

    def _parse(self, data: Any) -> tuple[T, Any]:
        try:
            return self._adapter.validate_python(data["value"]), data["origin"]
        except ValidationError as error:
            _set_own_keys_aside(data["value"], error)
            return self._adapter.validate_python(data["value"]), data["origin"]

    def __getitem__(self, name: str) -> T:
        return self._values[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)

    def origin(self, name: str) -> Any:
        """What the user's file or arguments last said of this value, to tell when they say something new."""
        return self._origins.get(name)

    def put(self, name: str, value: T, origin: Any = None) -> None:
        origin = self.origin(name) if origin is None else origin
        data = self._adapter.dump_python(value, mode="json", exclude_unset=not self._whole)
        store(self.folder / f"{name}.json", {"value": data, "origin": origin})
        self._values = {**self._values, name: value}
        self._origins[name] = origin

    def remove(self, name: str) -> None:
        (self.folder / f"{name}.json").unlink(missing_ok=True)
        self._values = {other: value for other, value in self._values.items() if other != name}
        self._origins.pop(name, None)


class Store:
    def __init__(self, folder: Path, report: Callable[[str], None]) -> None:
        self._folder = folder
        self.playfields = Shelf(folder / "playfields", Playfield, report)
        self.cameras = Shelf(folder / "cameras", CameraDocument, report)
        self.numbers = Shelf(folder / "camera-numbers", int, report)
        self.calibrations = Shelf(folder / "calibrations", Calibration, report, whole=True)
        self.lenses = Shelf(folder / "lenses", Lens, report, whole=True)
        self.mounts = Shelf(folder / "mounts", Robots, report)
        self.frames = Shelf(folder / "frames", str, report)
        self._no_robots = Robots(robots=[])

    @property
    def robots(self) -> Robots:
        return self.mounts.get(ROBOTS, self._no_robots)

    def remove_camera(self, name: str) -> None:
        for shelf in (self.cameras, self.calibrations, self.lenses, self.numbers):
            shelf.remove(name)
        (self.calibrations.folder / f"{name}.png").unlink(missing_ok=True)
        if name in [camera.name for camera in last_sources(self._folder)]:
            remember_sources(self._folder, [one for one in last_sources(self._folder) if one.name != name])
