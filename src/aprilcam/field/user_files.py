"""The documents that a user keeps in the config folder."""

from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from aprilcam.errors import InvalidArgument, MalformedDocument
from aprilcam.model.documents import CameraDocument, Playfield, Robots
from aprilcam.model.documents.files import DOCUMENT_SUFFIXES
from aprilcam.model.names import refuse_collision
from aprilcam.model.sources import source_kind

Named = TypeVar("Named", CameraDocument, Playfield)


@dataclass(frozen=True)
class UserFiles:
    cameras: dict[str, CameraDocument]  # by name
    playfields: dict[str, Playfield]  # by file
    robots: dict[str, Robots]  # by file; one at most

    @classmethod
    def read(cls, folder: Path) -> "UserFiles":
        cameras = _by_file(CameraDocument, folder / "cameras")
        robots = _documents(folder, "robots.*")
        if len(robots) > 1:
            raise MalformedDocument(f"{robots[0]} and {robots[1].name} both exist; keep one")
        return cls(
            {camera.name: _anchored(camera, folder / "cameras") for camera in cameras.values()},
            _by_file(Playfield, folder / "playfields"),
            {str(path.absolute()): Robots.load(path) for path in robots},
        )


def _documents(folder: Path, pattern: str) -> list[Path]:
    paths = sorted(folder.glob(pattern))
    return [
        path for path in paths if path.suffix.lower() in DOCUMENT_SUFFIXES and not path.name.startswith(".")
    ]


def _by_file(kind: type[Named], folder: Path) -> dict[str, Named]:
    documents: dict[str, Named] = {}
    for path in _documents(folder, "*"):
        document = kind.load(path)
        names = [each.name for each in documents.values()]
        if document.name in names:
            raise InvalidArgument(f"{path}: another file there also describes {document.name!r}")
        refuse_collision(kind.kind, document.name, names)
        documents[str(path.absolute())] = document
    return documents


def _anchored(camera: CameraDocument, folder: Path) -> CameraDocument:
    """A relative path in a file is relative to that file."""
    paths = {
        "lens": camera.lens,
        "source": camera.source and source_kind(camera.source) == "file" and camera.source,
    }
    return camera.model_copy(
        update={key: str(folder / Path(path).expanduser()) for key, path in paths.items() if path}
    )
