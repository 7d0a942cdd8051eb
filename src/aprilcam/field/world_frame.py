"""Which playfield has the world frame (`map`)."""

from collections.abc import Callable, Iterable

from aprilcam.errors import StorageFailed
from aprilcam.field.store import Store
from aprilcam.model.documents import CameraDocument

_KEY = "world"


class WorldFrame:
    """The first playfield that a camera is linked to gets the frame, and keeps it when links change."""

    def __init__(self, store: Store, report: Callable[[str], None]) -> None:
        self._store, self._report = store, report
        self.playfield = store.frames.get(_KEY, "")
        # Release 0.1.0 stored no choice, and used the playfield of the lowest-numbered camera.
        numbered = sorted(store.cameras.values(), key=lambda camera: store.numbers.get(camera.name, 0))
        self._linked_at_start = self._linked(numbered)
        self.assign_if_free(numbered)

    def assign_if_free(self, cameras: Iterable[CameraDocument]) -> None:
        if self.playfield not in self._store.playfields and (linked := self._linked(cameras)):
            self._assign(linked[0])

    def replace_if_unused(self, playfield: str) -> None:
        """For files and arguments that move every camera to a new playfield: the table was replaced."""
        in_use = self.playfield in self._linked(self._store.cameras.values())
        if not in_use and playfield in self._store.playfields and playfield not in self._linked_at_start:
            self._assign(playfield)

    def _linked(self, cameras: Iterable[CameraDocument]) -> list[str]:
        return [name for camera in cameras if (name := camera.playfield or "") in self._store.playfields]

    def _assign(self, playfield: str) -> None:
        self.playfield = playfield
        try:
            self._store.frames.put(_KEY, playfield)
        except StorageFailed as error:
            self._report(str(error))
