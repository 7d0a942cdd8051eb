"""A take as a daemon's source: it stands for all its cameras, and brings its documents."""

from collections.abc import Sequence
from pathlib import Path

from aprilcam.errors import InvalidArgument, listing
from aprilcam.model.options import CameraOption
from aprilcam.model.sources import source_kind
from aprilcam.takes.folders import is_take, take_named, takes_dirs, takes_named


def take_of(source: str) -> Path | None:
    """By its folder or, where no file is called that, by its name."""
    if source_kind(source) != "file":
        return None
    path = Path(source).expanduser()
    if is_take(path):
        return path.absolute()
    named = takes_named(source, *takes_dirs()) and not path.exists()
    return take_named(source, *takes_dirs()) if named else None


def replayed_cameras(sources: Sequence[str], names: Sequence[str]) -> list[CameraOption]:
    """Empty unless the source is a take."""
    takes = set(map(take_of, sources))
    if not any(takes):
        return []
    if len(takes) > 1:
        raise InvalidArgument("a take is replayed alone: give no other source with it")
    from aprilcam.takes.take import Take  # its libraries would slow every start

    take = Take(takes.pop() or "")
    known = [camera.name for camera in take.field.cameras if camera.usable] or list(take.field.calibrations)
    if not known or not set(names) <= set(known):
        raise InvalidArgument(f"take {take.summary.name!r} has these cameras: {listing(known)}")
    return [CameraOption(source=str(take.folder), name=name) for name in dict.fromkeys(names or known)]
