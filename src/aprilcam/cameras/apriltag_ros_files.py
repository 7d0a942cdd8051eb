"""Tag names and sizes from apriltag_ros's parameter file."""

import re
import unicodedata
from pathlib import Path
from typing import Any

from pydantic import BaseModel, Field, ValidationError, model_validator

from aprilcam.errors import MalformedDocument
from aprilcam.model.documents.base import Length, TagNumber, first_problem
from aprilcam.model.documents.files import read_document
from aprilcam.model.documents.robots import Robots


class _TagList(BaseModel, coerce_numbers_to_str=True):
    ids: list[TagNumber] = Field(min_length=1)
    frames: list[str] = []
    sizes: list[Length] = []

    @model_validator(mode="after")
    def _one_for_each_id(self) -> "_TagList":
        for key, values in (("frames", self.frames), ("sizes", self.sizes)):
            if values and len(values) != len(self.ids):
                raise ValueError(f"there are {len(self.ids)} ids and {len(values)} {key}")
        return self


class _Parameters(BaseModel, allow_inf_nan=False):
    family: str = "36h11"
    size: Length | None = None
    tag: _TagList


def read_parameters(path: Path, cm_per_m: float) -> tuple[str, Robots]:
    """The file's tag family, and its listed tags as robots."""
    blocks = _parameter_blocks(read_document(path))
    if not blocks:
        raise MalformedDocument(
            f"{path}: it is not an apriltag_ros parameter file, which has ros__parameters"
        )
    listed = [block for block in blocks if block["tag"]]
    if len(listed) != 1:
        raise MalformedDocument(f"{path}: one node should list its tags under tag.ids, and {len(listed)} do")
    try:
        parameters = _Parameters.model_validate(listed[0])
    except ValidationError as error:
        raise MalformedDocument(f"{path}: {first_problem(error)}") from None
    tags, mounts = parameters.tag, []
    for index, number in enumerate(tags.ids):
        size_m = tags.sizes[index] if tags.sizes else parameters.size
        mounts.append(
            {
                "family": "apriltag",
                "number": number,
                "name": _robot_name(tags.frames[index]) if tags.frames else None,
                "size_cm": round(size_m * cm_per_m, 6) if size_m else None,
            }
        )
    return parameters.family, Robots.parse({"robots": mounts}, str(path))


def _parameter_blocks(data: Any) -> list[dict[str, Any]]:
    """ROS takes both `tag: {ids: ...}` and `tag.ids: ...`, under any depth of namespaces."""
    if not isinstance(data, dict):
        return []
    block = data.get("ros__parameters")
    if not isinstance(block, dict):
        return [block for inner in data.values() for block in _parameter_blocks(inner)]
    dotted = {key.removeprefix("tag."): value for key, value in block.items() if key.startswith("tag.")}
    nested = block["tag"] if isinstance(block.get("tag"), dict) else {}
    return [block | {"tag": {key: value for key, value in (nested | dotted).items() if value is not None}}]


def _robot_name(frame: str) -> str:
    """A tf frame may hold characters that a topic cannot, as in `tag36h11:3` or `robot1/tag`."""
    unaccented = unicodedata.normalize("NFKD", frame).encode("ascii", "ignore").decode()
    name = re.sub(r"[^A-Za-z0-9-]+|-[^A-Za-z0-9]+", "_", unaccented).strip("_-")
    return f"tag_{name}" if name[:1].isdigit() else name or frame
