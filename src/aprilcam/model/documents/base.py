"""What all documents share: forgiving spelling, kept extra keys and one-line refusals."""

import hashlib
import json
import re
from pathlib import Path
from typing import Annotated, Any, ClassVar, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    model_validator,
)

from aprilcam.errors import AprilCamError, MalformedDocument
from aprilcam.model.documents.files import MAX_BYTES, check_extent, read_document
from aprilcam.model.names import checked_name

MAX_LENGTH_CM = 100_000.0
MAX_TAG_NUMBER = 65_535
_UNIT_SUFFIX = re.compile(r"_(mm|cm|m|in|inch|inches|ft|rad|deg|degrees)$")


def _folded(value: Any) -> Any:
    return value.strip().lower() if isinstance(value, str) else value


def _no_boolean(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("should be a number, not true or false")
    return value


AnyCase = BeforeValidator(_folded)
Name = Annotated[str, AfterValidator(str.strip), AfterValidator(checked_name)]
Coordinate = Annotated[float, Field(ge=-MAX_LENGTH_CM, le=MAX_LENGTH_CM), BeforeValidator(_no_boolean)]
Length = Annotated[float, Field(gt=0, le=MAX_LENGTH_CM), BeforeValidator(_no_boolean)]
TagNumber = Annotated[int, Field(ge=0, le=MAX_TAG_NUMBER), BeforeValidator(_no_boolean)]


def _near_miss(key: str, known: str) -> bool:
    from rapidfuzz.distance import OSA

    if _UNIT_SUFFIX.sub("", key) == _UNIT_SUFFIX.sub("", known):
        return True
    return len(known) > 3 and OSA.distance(key, known) <= (1 if len(known) < 10 else 2)


class Section(BaseModel):
    model_config = ConfigDict(
        extra="allow", frozen=True, allow_inf_nan=False, coerce_numbers_to_str=True, defer_build=True
    )

    @model_validator(mode="before")
    @classmethod
    def _spelled_as_known(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        known = {re.sub(r"[\W_]", "", name): name for name in cls.model_fields}
        spelled: dict[str, Any] = {}
        for key, value in data.items():
            name = known.get(re.sub(r"[\W_]", "", str(key).lower()), str(key))
            if name in spelled:
                raise ValueError(f"the key {name!r} is given twice")
            spelled[name] = value
        for key in spelled.keys() - cls.model_fields.keys():
            for name in sorted(cls.model_fields.keys() - spelled.keys()):
                if _near_miss(str(key).lower(), name):
                    raise ValueError(f"unknown key {key!r}; did you mean {name!r}?")
        # YAML reads a key with nothing under it as null.
        for name, field in cls.model_fields.items():
            if field.default_factory and name in spelled and spelled[name] is None:
                spelled[name] = field.get_default(call_default_factory=True, validated_data={})
        return spelled

    def as_data(self) -> dict[str, Any]:
        """As it was given: no defaults added, no unknown key dropped."""
        return self.model_dump(mode="json", exclude_unset=True)


D = TypeVar("D", bound="Document")


class Document(Section):
    kind: ClassVar[str]

    @classmethod
    def parse(cls: type[D], data: Any, origin: str | None = None) -> D:
        origin = origin or f"the {cls.kind} document"
        try:
            if not isinstance(data, dict):
                raise ValueError("it is empty" if data is None else "it should be an object with keys")
            check_extent(data)
            _refuse_other_kind(data, cls.kind)
            document = cls.model_validate(data)
            if len(json.dumps(data, allow_nan=False, ensure_ascii=False)) > MAX_BYTES:
                raise ValueError(f"it is larger than {MAX_BYTES // 1_000_000} MB")
        except ValidationError as error:
            raise MalformedDocument(f"{origin}: {first_problem(error)}") from None
        except (ValueError, TypeError, AprilCamError) as error:
            raise MalformedDocument(f"{origin}: {error}") from None
        return document

    @classmethod
    def load(cls: type[D], path: Path | str) -> D:
        return cls.parse(read_document(Path(path)), str(path))


def _refuse_other_kind(data: dict[str, Any], kind: str) -> None:
    telltales = {
        "an FRC (WPILib) tag layout": {"tags", "field"},
        "a ROS parameter file": {"/**"},
        "a lens file": {"camera_matrix"},
        "a playfield document": {"playfield", "aruco_tags"},
        "a robots document": {"robots"},
    }
    if isinstance(data.get(kind), dict | list):
        return
    for other, keys in telltales.items():
        if keys <= data.keys() and kind not in other:
            raise ValueError(f"this looks like {other}, not a {kind} document")


def first_problem(error: ValidationError) -> str:
    problem = error.errors()[0]
    place = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in problem["loc"])
    cause = problem["msg"].removeprefix("Value error, ").removeprefix("Input ")
    if problem["type"] == "missing":
        cause = "is missing"
    elif problem["type"] == "model_type":
        cause = "should be an object with keys"
    elif problem["type"] != "value_error" and not isinstance(problem["input"], dict | list):
        cause += f", not {problem['input']!r:.60}"
    return f"{place.lstrip('.'):.120}: {cause}" if place else cause


def fingerprint(data: Any) -> str:
    return hashlib.sha256(json.dumps(data, sort_keys=True).encode()).hexdigest()[:16]
